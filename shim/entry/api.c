/* The functions of offblas.h that are not BLAS routines. */
#include "core/host/write_watch.h"
#include "fallback/cpu/batch.h"
#include "fortran/convention.h"
#include "gpu/gpu.h"
#include "shim/decode/forward.h"
#include "shim/entry/entry.h"
#include "shim/entry/load_hook.h"
#include "shim/policy/calibration_store.h"
#include "shim/policy/placement.h"
#include "shim/policy/thread_limits.h"
#include "shim/report/counters.h"
#include "shim/report/report.h"
#include "shim/serve/fast_path.h"
#include "shim/settings/settings.h"

#include <stdlib.h>

#pragma GCC visibility push(default)
#include "shim/include/offblas.h"
#pragma GCC visibility pop

const char *offblas_version(void) { return OFFBLAS_VERSION; }

const char *offblas_status_text(offblas_status status) {
  static const char *const texts[] = {
      [OFFBLAS_SUCCESS] = "success",
      [OFFBLAS_BAD_LAYOUT] = "layout is neither row-major nor column-major",
      [OFFBLAS_BAD_SIDE] = "side is neither left nor right",
      [OFFBLAS_BAD_UPLO] = "uplo is neither upper nor lower",
      [OFFBLAS_BAD_TRANS] = "trans is not a value that this routine takes",
      [OFFBLAS_BAD_DIAG] = "diag is neither unit nor non-unit",
      [OFFBLAS_BAD_M] = "m is negative",
      [OFFBLAS_BAD_N] = "n is negative",
      [OFFBLAS_BAD_K] = "k is negative",
      [OFFBLAS_BAD_ALPHA] = "alpha is a null pointer",
      [OFFBLAS_BAD_A] = "a is or holds a null pointer",
      [OFFBLAS_BAD_LDA] = "lda is too small",
      [OFFBLAS_BAD_STRIDE_A] = "stride_a is negative",
      [OFFBLAS_BAD_B] = "b is or holds a null pointer",
      [OFFBLAS_BAD_LDB] = "ldb is too small",
      [OFFBLAS_BAD_STRIDE_B] = "stride_b is negative",
      [OFFBLAS_BAD_BETA] = "beta is a null pointer",
      [OFFBLAS_BAD_C] = "c is or holds a null pointer",
      [OFFBLAS_BAD_LDC] = "ldc is too small, or is not ldb although c is b",
      [OFFBLAS_BAD_STRIDE_C] = "stride_c is not positive, or is not stride_b although c is b",
      [OFFBLAS_BAD_BATCH] = "batch is negative",
      [OFFBLAS_NOT_KEPT] = "nothing is kept at that address",
      [OFFBLAS_TOO_MANY_KEPT] = "1024 ranges are kept already, or this one is too long",
      [OFFBLAS_NO_CPU_BLAS] = "no CPU BLAS was found: install OpenBLAS, or set OFFBLAS_CPU_BLAS",
      [OFFBLAS_NO_GPU] = "no GPU could be used",
  };
  const bool known = (size_t)status < sizeof texts / sizeof *texts && texts[status];
  return known ? texts[status] : "not a status of OffBLAS";
}

int64_t offblas_gpu_calls(void) { return counters_gpu_calls(); }

offblas_status offblas_measure_gpu(char letter, double *link, double *rate) {
  entry_initialise();
  const int p = fortran_flag(letter, "SDCZ");
  thread_state state;
  gpu_peaks peaks;
  state_hold(&state);
  const bool is_measured = p >= 0 && gpu_measure_peaks(p, false, &peaks) == GPU_OK;
  state_restore(&state);
  if (!is_measured)
    return OFFBLAS_NO_GPU;
  *link = peaks.link;
  *rate = peaks.rate;
  return OFFBLAS_SUCCESS;
}

offblas_status offblas_keep(const void *pointer, size_t bytes) {
  return reuse_promise(pointer, bytes) ? OFFBLAS_SUCCESS : OFFBLAS_TOO_MANY_KEPT;
}

offblas_status offblas_release(const void *pointer) {
  return reuse_withdraw(pointer) ? OFFBLAS_SUCCESS : OFFBLAS_NOT_KEPT;
}

int offblas_intercept(void) { return hook_stay(); }

int offblas_forget_calibration(void) { return store_clear() ? 0 : -1; }

void offblas_start(const char *program) {
  entry_initialise();
  thread_state state;
  state_hold(&state);
  settings.is_eager = true;
  if (settings.mode != MODE_CPU && settings.gpu.linger)
    servers_warm(&settings.gpu, program);
  state_restore(&state);
}

int offblas_serve(void) {
  entry_initialise();
  servers_become(&settings.gpu);
  return -1;
}

int offblas_stop(void) { return servers_stop(); }

void offblas_keep_figures(void) {
  settings.keeps_figures = true;
  fast_path_review_all();
}

void offblas_reset(void) {
  entry_initialise();
  settings.times_everything = true;
  offblas_keep_figures();
  hook_wrap_everything();
  if (settings_report_on_terminal())
    ledger_join(true);
  counters_reset();
}

const char *offblas_set_mode(const char *name) {
  entry_initialise();
  const int wanted = name ? settings_mode_named(name) : -1;
  if (wanted < 0)
    return nullptr;
  const int before = atomic_exchange(&settings.mode, wanted);
  fast_path_review_all();
  return (const char *[]){[MODE_AUTO] = "auto", [MODE_GPU] = "gpu", [MODE_CPU] = "cpu"}[before];
}

void offblas_each_routine(void (*visit)(const char *name, double seconds, void *data), void *data) {
  const ledger *l = ledger_reported();
  for (int routine = 0; routine < ROUTINES; routine++) {
    const counters t = counters_sum(l, routine, -1);
    if (t.calls[ON_CPU] || t.calls[ON_GPU])
      visit(routine_names[routine], (double)(t.nanoseconds[ON_CPU] + t.nanoseconds[ON_GPU]) * 1e-9,
            data);
  }
  for (const other_routine *o = l->others; o < l->others + OTHER_ROUTINES; o++)
    if (o->calls)
      visit(o->name, (double)o->nanoseconds * 1e-9, data);
}

static size_t write_into(char *text, size_t size, void write(FILE *)) {
  size_t length;
  char *whole = report_text(write, &length);
  snprintf(text, size, "%s", whole ? whole : "");
  free(whole);
  return length;
}

size_t offblas_report(char *text, size_t size) { return write_into(text, size, report_json); }

void offblas_report_text(char *text, int *size) {
  *size = (int)write_into(text, (size_t)max64(0, *size), report_table);
}

static void describe(FILE *out) {
  binding *dgemm = bindings;
  while (strcmp(symbols[dgemm - bindings].name, "dgemm_") != 0)
    dgemm++;
  entry_resolve(dgemm);
  const bool started = gpu_start(false) == GPU_OK;
  if (started)
    gpu_look_for_solver();
  fprintf(out, "GPU: %s\n", started ? gpu_description() : "none");
  if (*gpu_problem())
    fprintf(out, "Problem: %s\n", gpu_problem());
  if (started)
    servers_describe(out);
  const char *obstacle = settings.reuses ? watch_obstacle((address_range){}) : nullptr;
  fprintf(out, "Reuse of matrices: %s%s\n",
          !settings.reuses ? "off"
          : obstacle       ? "only with offblas_keep, since "
                           : "automatic",
          obstacle ? obstacle : "");
  if (!dgemm->serves) {
    fputs("CPU BLAS: none\n", out);
    return;
  }
  const provider *p = dgemm->provider;
  fprintf(out, "CPU BLAS: %s, %d-bit integers, %d threads\n", p->object.path, p->bits,
          threads_allowed(p));
  cpu_is_inside = true;
  for (precision letter = 0; started && letter < PRECISIONS; letter++) {
    const int64_t from = placement_crossover(p, letter);
    if (from)
      fprintf(out, "%cgemm: the GPU wins from n = %ld", "sdcz"[letter], from);
    else
      fprintf(out, "%cgemm: the CPU wins at every size", "sdcz"[letter]);
    fputs(calibration_emulation(letter) ? ", with emulation\n" : "\n", out);
  }
  cpu_is_inside = false;
}

size_t offblas_describe(char *text, size_t size) {
  thread_state state;
  state_hold(&state);
  const size_t length = write_into(text, size, describe);
  state_restore(&state);
  return length;
}
