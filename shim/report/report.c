#include "shim/report/report.h"
#include "gpu/gpu.h"
#include "shim/decode/signature.h"
#include "shim/report/counters.h"

#include <errno.h>
#include <unistd.h>

static const char *const reason_names[REASONS] = {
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
    [REASON_SAME_INPUT] = "same input as on the CPU",
};

static const char nothing_seen[] =
    "no call was intercepted. The program may do no matrix work, may have its BLAS linked "
    "statically or under private names, or may do that work in another process";

static bool is_empty(const counters *t) { return !t->calls[ON_CPU] && !t->calls[ON_GPU]; }

static const char *class_name(char text[32], int size_class) {
  if (size_class + 1 < SIZE_CLASSES)
    snprintf(text, 32, "%d-%d", counters_class_floor(size_class),
             counters_class_floor(size_class + 1) - 1);
  else
    snprintf(text, 32, "%d+", counters_class_floor(size_class));
  return text;
}

/* Not %f, whose decimal mark follows the program's locale. */
static const char *decimal(char text[32], int64_t value, int64_t unit, int places) {
  int64_t scale = 1;
  for (int i = 0; i < places; i++)
    scale *= 10;
  const int64_t scaled = (value < 0 ? -value : value) / (unit / scale);
  snprintf(text, 32, "%s%ld.%0*ld", value < 0 ? "-" : "", scaled / scale, places, scaled % scale);
  return text;
}

static void table_row(FILE *out, const char *routine, const char *size, const counters *t) {
  char text[2][32];
  fprintf(out, "%-20s %-9s", routine, size);
  for (int side = ON_GPU; side >= ON_CPU; side--)
    fprintf(out, " %9ld %9s %9s", t->calls[side],
            decimal(text[0], t->nanoseconds[side], 1000000000, 3),
            decimal(text[1], t->bytes[side], 1000000, 1));
  fprintf(out, " %9s", decimal(text[0], t->nanoseconds_saved, 1000000000, 3));
  const char *separator = "  ";
  for (int r = 0; r < REASONS; r++)
    if (t->reasons[r]) {
      fprintf(out, "%s%s (%ld)", separator, reason_names[r], t->reasons[r]);
      separator = ", ";
    }
  fputc('\n', out);
}

void report_table(FILE *out) {
  const counters total = counters_sum(-1, -1);
  fprintf(out, "offblas: %s (pid %d): ", program_invocation_short_name, getpid());
  if (is_empty(&total)) {
    fprintf(out, "%s\n", nothing_seen);
    return;
  }
  fprintf(out, "%s\n",
          *gpu_description() ? gpu_description()
          : *gpu_problem()   ? "no GPU"
                             : "GPU not started");
  if (*gpu_problem())
    fprintf(out, "problem: %s\n", gpu_problem());
  fprintf(out, "%-20s %-9s %9s %9s %9s %9s %9s %9s %9s  %s\n", "routine", "size", "GPU calls",
          "GPU s", "GPU MB", "CPU calls", "CPU s", "CPU MB", "saved s", "why on the CPU");
  for (int routine = 0; routine < ROUTINES; routine++)
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
      char size[32];
      const counters t = counters_sum(routine, size_class);
      if (!is_empty(&t))
        table_row(out, routine_names[routine], class_name(size, size_class), &t);
    }
  table_row(out, "total", "", &total);
  if (total.reused_bytes)
    fprintf(out, "Matrices that stayed on the GPU saved %s MB of uploads.\n",
            decimal((char[32]){}, total.reused_bytes, 1000000, 1));
  if (*reuse_problem())
    fprintf(out, "A matrix could not stay on the GPU: %s.\n", reuse_problem());
}

/* Bytes outside ASCII are escaped one by one, so that any name gives valid JSON. */
static void json_text(FILE *out, const char *key, const char *text) {
  fprintf(out, "\n \"%s\": \"", key);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
      fprintf(out, "\\u%04x", *c);
    else
      fputc(*c, out);
  fputs("\",", out);
}

static void json_figures(FILE *out, const counters *t) {
  char text[32];
  for (int side = ON_GPU; side >= ON_CPU; side--) {
    const char *name = side == ON_GPU ? "gpu" : "cpu";
    fprintf(out, " \"%s_seconds\": %s, \"%s_bytes\": %ld,", name,
            decimal(text, t->nanoseconds[side], 1000000000, 6), name, t->bytes[side]);
  }
  fprintf(out, " \"reused_bytes\": %ld, \"seconds_saved\": %s, \"cpu_reasons\": {", t->reused_bytes,
          decimal(text, t->nanoseconds_saved, 1000000000, 6));
  for (int r = 0, written = 0; r < REASONS; r++)
    if (t->reasons[r])
      fprintf(out, "%s\"%s\": %ld", written++ ? ", " : "", reason_names[r], t->reasons[r]);
  fputc('}', out);
}

/* Begins a member of an object. The caller closes it. */
static void json_tally(FILE *out, int *written, int depth, const char *key, const counters *t) {
  fprintf(out, "%s\n%*s\"%s\": {\"gpu_calls\": %ld, \"cpu_calls\": %ld,", (*written)++ ? "," : "",
          depth, "", key, t->calls[ON_GPU], t->calls[ON_CPU]);
  json_figures(out, t);
}

void report_json(FILE *out) {
  const counters total = counters_sum(-1, -1);
  fprintf(out, REPORT_JSON_HEAD, getpid(), total.calls[ON_GPU], total.calls[ON_CPU]);
  json_text(out, "program", program_invocation_short_name);
  json_text(out, "gpu", gpu_description());
  json_text(out, "gpu_problem", gpu_problem());
  json_text(out, "reuse_problem", reuse_problem());
  json_text(out, "note", is_empty(&total) ? nothing_seen : "");
  fputc('\n', out);
  json_figures(out, &total);
  fputs(",\n \"routines\": {", out);
  for (int routine = 0, routines = 0; routine < ROUTINES; routine++) {
    const counters sum = counters_sum(routine, -1);
    if (is_empty(&sum))
      continue;
    json_tally(out, &routines, 2, routine_names[routine], &sum);
    fputs(", \"sizes\": {", out);
    for (int size_class = 0, sizes = 0; size_class < SIZE_CLASSES; size_class++) {
      char size[32];
      const counters t = counters_sum(routine, size_class);
      if (!is_empty(&t)) {
        json_tally(out, &sizes, 4, class_name(size, size_class), &t);
        fputc('}', out);
      }
    }
    fputs("}}", out);
  }
  fputs("}}\n", out);
}
