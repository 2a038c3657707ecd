#include "shim/policy/break_even.h"
#include "gpu/gpu.h"

#include <math.h>

/* Seconds, to the end of a library's first call. */
static const double prices[LIBRARIES] = {0.4, 0.25};

/* An earlier run's GPU may have been replaced, so what it says is believed only up
 * to this saving. */
static const double doubt_after = 20;

/* Savings as each depth of calibration sees them. Each depth is paid for by what the last one
 * counted. */
static double savings[DEPTH_FULL + 1];
static double solver_savings, cpu_seconds_since_start;
static bool repaid[LIBRARIES];

static double saving_at(const cpu_profile *cpu, int threads, const work_size *w) {
  const gpu_profile optimistic = model_optimistic_gpu(threads);
  return fmax(0, model_cpu(cpu, w) - model_gpu(&optimistic, w));
}

/* Returns this call's saving if the fullest calibration has been reached, or else 0. */
static double account(const provider *p, int threads, int parallel_callers, const work_size *w,
                      const cpu_profile **cpu) {
  for (cpu_depth depth = DEPTH_NONE; depth <= DEPTH_FULL; depth++) {
    *cpu = depth ? calibration_cpu(p, threads, w->precision, depth)
                 : calibration_cpu_so_far(p, threads, w->precision);
    /* Calls abreast share their savings, but the first measurement is too cheap to put off. */
    const double saving = saving_at(*cpu, threads, w) / (depth ? parallel_callers : 1);
    if (depth && !*cpu)
      return 0;
    if (*cpu && (*cpu)->depth > depth)
      continue;
    savings[depth] += saving;
    if (depth == DEPTH_FULL)
      return saving;
    if (savings[depth] < prices[LIBRARY_BLAS] / 2)
      break;
  }
  return 0;
}

/* Whether the GPU that an earlier run measured would lose this call, and need not be started for
 * it. */
static bool is_known_to_lose(const cpu_profile *cpu, const work_size *w) {
  gpu_profile last;
  return savings[DEPTH_FULL] < doubt_after && w->members == 1 && calibration_last_gpu(&last, cpu) &&
         model_gpu(&last, w) > 2.5 * model_cpu(cpu, w);
}

bool startup_is_repaid(const provider *p, int threads, int parallel_callers, const work_size *w,
                       gpu_library library) {
  static bool has_gone_over;
  const cpu_profile *cpu = calibration_cpu_so_far(p, threads, w->precision);
  if (!repaid[library] || !has_gone_over) {
    const double saving = account(p, threads, parallel_callers, w, &cpu);
    if (!saving)
      return false;
    solver_savings += library == LIBRARY_SOLVER ? saving : 0;
    const bool begins = savings[DEPTH_FULL] >= prices[LIBRARY_BLAS];
    /* Beside a threaded call, start-up takes a core that all its threads then wait for. */
    const double overlap = prices[LIBRARY_BLAS] * (threads > 1 ? 0.5 : 1);
    repaid[LIBRARY_BLAS] |= begins && saving >= overlap - cpu_seconds_since_start;
    repaid[LIBRARY_SOLVER] |= repaid[LIBRARY_BLAS] && solver_savings >= prices[LIBRARY_SOLVER];
    if (!has_gone_over && begins && is_known_to_lose(cpu, w)) {
      cpu_seconds_since_start += model_cpu(cpu, w) / parallel_callers;
      return false;
    }
    if (begins && !repaid[library]) {
      cpu_seconds_since_start += model_cpu(cpu, w) / parallel_callers;
      gpu_start_early();
    }
  }
  has_gone_over |= repaid[library];
  return repaid[library];
}
