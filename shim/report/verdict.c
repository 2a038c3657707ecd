#include "shim/report/verdict.h"
#include "core/host/clock.h"
#include "shim/decode/signature.h"
#include "shim/report/counters.h"
#include "shim/settings/settings.h"

#include <math.h>

const char *const reason_names[REASONS] = {
    [GPU_ABSENT] = "no GPU",
    [GPU_NO_MEMORY] = "no memory",
    [GPU_FAULT] = "GPU fault",
    [GPU_LOST] = "GPU lost",
    [GPU_BUSY] = "GPU busy",
    [GPU_NO_SOLVER] = "no solver library",
    [GPU_NO_KERNELS] = "no built-in kernels",
    [GPU_UNSUITED] = "unsuited to the GPU",
    [GPU_OUT_OF_RANGE] = "Inf, NaN or extreme scale",
    [GPU_SINGULAR] = "singular or indefinite",
    [GPU_TOO_LARGE] = "too large",
    [GPU_WRONG] = "failed its check",
    [GPU_NOT_RESIDENT] = "matrix not on the GPU",
    [REASON_TOO_SMALL] = "too small",
    [REASON_START_NOT_REPAID] = "start-up not repaid",
    [REASON_FORCED] = "OFFBLAS_MODE=cpu",
    [REASON_TRIVIAL] = "nothing to multiply",
    [REASON_ROUNDING] = "directed rounding",
    [REASON_WORKSPACE] = "too little workspace",
    [REASON_OPTIONS] = "options that the GPU lacks",
    [REASON_NOT_TAKEN] = "a routine that OffBLAS does not take",
    [REASON_SAME_INPUT] = "same input as on the CPU",
};

const char verdict_nothing_seen[] =
    "no call was intercepted. The program may do no matrix work, may have its BLAS linked "
    "statically or under private names, or may do that work in another process";

/* Not %f, whose decimal mark follows the program's locale. */
const char *report_decimal(char text[32], int64_t value, int64_t unit, int places) {
  int64_t scale = 1;
  for (int i = 0; i < places; i++)
    scale *= 10;
  const int64_t whole = (value < 0 ? -value : value) / (unit / scale),
                scaled = max64(value != 0, whole);
  const char *mark = value < 0 ? "-" : scaled > whole && places < JSON_PLACES ? "<" : "";
  snprintf(text, 32, "%s%ld.%0*ld", mark, scaled / scale, places, scaled % scale);
  return text;
}

static const char *seconds(char text[32], double nanoseconds) {
  return report_decimal(text, (int64_t)nanoseconds, 1000000000, nanoseconds < 1e9 ? 3 : 2);
}

/* The time that calls took on the CPU, and the routine with the most of it. */
typedef struct {
  int64_t calls, nanoseconds, most;
  const char *routine, *reason;
} remainder_on_cpu;

static void consider(remainder_on_cpu *r, int64_t calls, int64_t nanoseconds, const char *routine,
                     const char *why) {
  r->calls += calls;
  r->nanoseconds += nanoseconds;
  if (calls && (!r->routine || nanoseconds > r->most))
    *r = (remainder_on_cpu){r->calls, r->nanoseconds, nanoseconds, routine, why};
}

/* Calls of one size class mostly share their reason, and the slowest class speaks for the routine.
 */
static const char *main_reason(const ledger *l, int routine) {
  counters slowest = {};
  for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
    const counters t = counters_sum(l, routine, size_class);
    slowest = t.calls[ON_CPU] && t.nanoseconds[ON_CPU] >= slowest.nanoseconds[ON_CPU] ? t : slowest;
  }
  int commonest = REASON_TOO_SMALL;
  for (int r = 0; r < REASONS; r++)
    commonest = slowest.reasons[r] > slowest.reasons[commonest] ? r : commonest;
  return reason_names[commonest];
}

static remainder_on_cpu find_remainder(const ledger *l) {
  remainder_on_cpu r = {};
  for (int routine = 0; routine < ROUTINES; routine++) {
    const counters t = counters_sum(l, routine, -1);
    if (t.calls[ON_CPU])
      consider(&r, t.calls[ON_CPU], t.nanoseconds[ON_CPU], routine_names[routine],
               main_reason(l, routine));
  }
  for (const other_routine *o = l->others; o < l->others + OTHER_ROUTINES; o++)
    consider(&r, o->calls, o->nanoseconds, o->name, reason_names[REASON_NOT_TAKEN]);
  return r;
}

bool verdict_has_calls(const ledger *l) {
  return counters_sum(l, -1, -1).calls[ON_GPU] || find_remainder(l).calls;
}

/* Calls may run side by side, so their seconds are scaled to the wall time that they filled. */
void verdict_write(FILE *out, const ledger *l) {
  const counters total = counters_sum(l, -1, -1);
  const remainder_on_cpu left = find_remainder(l);
  char text[2][32];
  if (!total.calls[ON_GPU] && !left.calls) {
    fputs(verdict_nothing_seen, out);
    return;
  }
  const double wall = (double)(clock_nanoseconds() - l->began), busy = fmin((double)l->busy, wall);
  const double scale =
      busy / fmax(busy, (double)(total.nanoseconds[ON_GPU] + left.nanoseconds + 1));
  fprintf(out, "Of %s s, %s s (%d%%) went to %s.", seconds(text[0], wall), seconds(text[1], busy),
          (int)round(100 * busy / wall),
          settings.times_everything ? "BLAS and LAPACK" : "the routines that OffBLAS takes");
  if (!total.calls[ON_GPU])
    fputs(" Nothing ran on a GPU.", out);
  else if (total.nanoseconds_saved)
    fprintf(out, " The GPU %s about %s s.", total.nanoseconds_saved > 0 ? "saved" : "lost",
            seconds(text[0], fabs((double)total.nanoseconds_saved * scale)));
  if (left.calls)
    fprintf(out, " At most %s s more could be saved, and the largest part is %s s of %s: %s.",
            seconds(text[0], (double)left.nanoseconds * scale),
            seconds(text[1], (double)left.most * scale), left.routine, left.reason);
  else
    fputs(" Nothing was left on the CPU.", out);
}
