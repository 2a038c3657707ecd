#include "shim/policy/decide.h"
#include "fallback/cpu/batch.h"
#include "shim/policy/autotune.h"
#include "shim/policy/break_even.h"
#include "shim/policy/microbench.h"
#include "shim/policy/thread_limits.h"
#include "shim/settings/settings.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>

/* The CPU has a tie, since it leaves the result in the cache and the GPU to others. */
static const double gpu_margin = 1.08;

/* Nanoseconds of calls that have been given to the GPU and have not returned. */
static _Atomic int64_t backlog;

static _Atomic bool gpu_is_up; /* and has been waited for by some call */

/* Threads that are in a call which the GPU might have won. */
static _Atomic int callers;
static _Thread_local bool is_caller;

/* Whether a fast GPU would beat the CPU, as expected or at its worst. Needs no lock. */
static bool might_win(const provider *p, int threads, const work_size *w, bool at_worst) {
  const gpu_profile optimistic = model_optimistic_gpu(threads);
  const cpu_profile *cpu = calibration_cpu_so_far(p, threads, w->precision);
  return (at_worst ? model_cpu_at_worst(cpu, w) : model_cpu(cpu, w)) > model_gpu(&optimistic, w);
}

static bool estimate_both(const provider *p, int threads, const work_size *w, const blas_op *o,
                          estimate *out) {
  gpu_profile gpu;
  calibration_lock();
  const cpu_profile *cpu = calibration_cpu(p, threads, w->precision, DEPTH_FULL);
  const bool known = cpu && calibration_gpu(&gpu, cpu);
  if (known) {
    *out =
        o ? autotune_estimate(cpu, &gpu, o, w) : (estimate){model_cpu(cpu, w), model_gpu(&gpu, w)};
    autotune_earn(out->cpu > out->gpu ? out->cpu - out->gpu : 0);
  }
  calibration_unlock();
  return known;
}

/* `o` is NULL for a LAPACK task. */
static decision weigh(const provider *p, int threads, const work_size *w, const blas_op *o) {
  if (!might_win(p, threads, w, gpu_is_up))
    return (decision){.reason = REASON_TOO_SMALL};
  const int active_callers = is_caller ? callers : ++callers;
  const int parallel_callers =
      active_callers > 1 ? (int)clamp64(threads_cores() / threads, 1, active_callers) : 1;
  is_caller = true;
  calibration_lock();
  const bool repaid =
      startup_is_repaid(p, threads, parallel_callers, w, o ? LIBRARY_BLAS : LIBRARY_SOLVER);
  calibration_unlock();
  if (!repaid) /* the CPU may have been measured meanwhile */
    return (decision){.reason = might_win(p, threads, w, false) ? REASON_START_NOT_REPAID
                                                                : REASON_TOO_SMALL};
  if (active_callers > 1 && !gpu_start_early()) /* all of them would wait for it */
    return (decision){.reason = REASON_BUSY};
  const gpu_status status = gpu_start();
  if (status != GPU_OK)
    return (decision){.reason = status};
  gpu_is_up = true;
  estimate e;
  if (!estimate_both(p, threads, w, o, &e))
    return (decision){.reason = (int)(gpu_outlook() ? gpu_outlook() : GPU_NO_MEMORY)};
  if (e.cpu <= gpu_margin * e.gpu)
    return (decision){.reason = REASON_TOO_SMALL};
  /* Callers that each have a core are faster side by side than queueing for one GPU. */
  const int64_t booked = (int64_t)(e.gpu * 1e9);
  if ((double)atomic_fetch_add(&backlog, booked) * 1e-9 + e.gpu > e.cpu)
    return (decision){.reason = REASON_BUSY, .booked = booked};
  return (decision){.threads = threads, .cpu_seconds = e.cpu, .booked = booked};
}

/* The reasons that need no model. */
static int refusal(const provider *p, precision letter) {
  if (settings.mode == MODE_CPU)
    return REASON_FORCED;
  /* Interval arithmetic relies on the BLAS rounding as it is told. */
  if (fegetround() != FE_TONEAREST ||
      (settings.mode == MODE_AUTO && !p->routines[CPU_GEMM][letter]))
    return GPU_UNSUITED;
  return gpu_outlook();
}

decision decision_for_op(const provider *p, const blas_op *o) {
  if (op_is_trivial(o))
    return (decision){.reason = REASON_TRIVIAL};
  if (settings.mode != MODE_CPU && !fallback_can_run(p, o))
    return (decision){.reason = GPU_UNSUITED};
  const int refused = refusal(p, o->precision);
  if (refused)
    return (decision){.reason = refused};
  if (settings.mode == MODE_GPU)
    return (decision){.threads = threads_allowed(p)};
  const int threads = threads_allowed(p);
  const work_size w = model_op(o, threads);
  decision d = weigh(p, threads, &w, o);
  d.always_cpu = d.reason == REASON_TOO_SMALL &&
                 model_cpu(calibration_cpu_so_far(p, threads, o->precision), &w) <
                     model_optimistic_gpu(threads).latency;
  return d;
}

decision decision_for_task(const provider *p, const task *t) {
  const int refused = refusal(p, t->precision);
  if (refused || settings.mode == MODE_GPU)
    return (decision){.reason = refused, .threads = refused ? 0 : threads_allowed(p)};
  const work_size w = model_task(t);
  return weigh(p, threads_allowed(p), &w, NULL);
}

void decision_end(const decision *d) {
  if (d->booked)
    backlog -= d->booked;
}

void decision_leave(void) {
  if (is_caller)
    callers--;
  is_caller = false;
}

static void in_child(void) {
  callers = is_caller;
  backlog = 0;
}

__attribute__((constructor)) static void guard_fork(void) { pthread_atfork(NULL, NULL, in_child); }

int64_t decision_crossover(const provider *p, precision letter) {
  const int threads = threads_allowed(p);
  int64_t from = 0;
  for (int64_t n = 16384; n >= 32 && gpu_start() == GPU_OK; n = n * 7 / 64 * 8) {
    const blas_op gemm = microbench_gemm(letter, n, n, n, 0);
    const work_size w = model_op(&gemm, threads);
    estimate e;
    if (!estimate_both(p, threads, &w, NULL, &e) || e.cpu <= gpu_margin * e.gpu)
      break;
    from = n;
  }
  return from;
}
