#include "shim/policy/decide.h"

#include <math.h>

/* The CPU is preferred unless the GPU is 8% faster, since the CPU leaves the result in the cache.
 * Under competition the server also takes time from the cores that others are using. */
static constexpr double gpu_margin = 1.08;
static constexpr double crowded_margin = 1.25;

/* Seconds of forgone savings that justify the next step: measuring one core, measuring all, and
 * starting the server. An eager process expects a server, and only has to repay connecting to it.
 */
static const double thresholds[2][DEPTH_FULL + 1] = {{0.05, 0.05, 0.05}, {0.01, 0.005, 0.002}};

/* An earlier run's GPU may have been replaced, so it is believed only up to this forgone saving. */
static constexpr double doubt_after = 20;

/* Where the model has the CPU slower by less than this factor, the shape is timed on both sides. A
 * share of what the GPU saves pays for that. */
static constexpr double close_ratio = 2.5;
static constexpr double close_batch_ratio = 10;
static constexpr double share_for_trials = 0.25;

/* A process cannot know how much work is still to come, so it stays on the CPU until what it has
 * forgone shows that a GPU matters. Savings are counted against a guess, so that the first run on a
 * machine decides as later ones do. But the guess never keeps a call from a GPU measured to win it.
 */
static decision before_start(const work_size *w, const knowledge *known, policy_state *state) {
  const gpu_profile guess = model_optimistic_gpu(known->threads);
  const cpu_depth depth = known->cpu ? known->cpu->depth : DEPTH_NONE;
  const double cpu_seconds = model_cpu(known->cpu, w);
  double saving = cpu_seconds - model_gpu(&guess, w);
  if (saving <= 0 && depth == DEPTH_FULL && !known->gpu_was_sought)
    return (decision){.need = NEED_LAST_GPU};
  if (saving <= 0 && known->gpu)
    saving = cpu_seconds - model_gpu(known->gpu, w);
  if (saving <= 0)
    return (decision){.reason = REASON_TOO_SMALL,
                      .always_cpu =
                          cpu_seconds < fmin(guess.latency, known->gpu ? known->gpu->latency : 1)};
  if (state->forgone[depth] + saving < thresholds[known->is_eager][depth]) {
    state->forgone[depth] += saving;
    return (decision){.reason = REASON_START_NOT_REPAID};
  }
  return depth < DEPTH_FULL ? (decision){.need = NEED_CPU, .depth = depth + 1} : (decision){};
}

/* A call that joins a queue also delays all that come after it, by about as much as it waits
 * itself. Counting the wait twice stops the queue from growing until the GPU is no faster than the
 * CPU, so that both work side by side. */
static decision weigh(const work_size *w, const knowledge *known, estimate seconds) {
  decision d = {.seconds = seconds, .service = model_gpu_service(known->gpu, w)};
  if (seconds.cpu <= gpu_margin * seconds.gpu) {
    d.reason = REASON_TOO_SMALL;
    d.always_cpu = seconds.cpu < known->gpu->latency;
    return d;
  }
  const double affordable = known->slowdown.gpu ? seconds.cpu * known->slowdown.cpu /
                                                      (known->slowdown.gpu * crowded_margin)
                                                : seconds.cpu;
  d.most_backlog = (affordable - seconds.gpu) / 2;
  d.reason = d.most_backlog < 0 ? GPU_BUSY : REASON_NONE;
  return d;
}

static decision after_start(const work_size *w, const knowledge *known, policy_state *state) {
  if (!known->cpu || known->cpu->depth < DEPTH_FULL)
    return (decision){.need = NEED_CPU, .depth = DEPTH_FULL};
  if (!known->gpu)
    return (decision){.need = known->gpu_was_sought ? NEED_GPU : NEED_LAST_GPU};
  estimate seconds = {model_cpu(known->cpu, w), model_gpu(known->gpu, w)};
  const bool may_win =
      seconds.gpu < (known->is_tunable ? model_cpu_at_worst(known->cpu, w) : seconds.cpu);
  if (!known->gpu_is_current && (may_win || state->forgone[DEPTH_FULL] > doubt_after))
    return (decision){.need = NEED_GPU};
  if (!known->gpu_is_current) {
    const gpu_profile guess = model_optimistic_gpu(known->threads);
    state->forgone[DEPTH_FULL] += fmax(0, seconds.cpu - model_gpu(&guess, w));
  }
  if (known->is_tunable && may_win &&
      seconds.cpu <
          (w->members > 1 || w->is_level2 ? close_batch_ratio : close_ratio) * seconds.gpu) {
    if (!known->correction.cpu)
      return (decision){.need = NEED_CORRECTION, .seconds = seconds};
    seconds = (estimate){seconds.cpu * known->correction.cpu, seconds.gpu * known->correction.gpu};
  }
  state->trial_funds += share_for_trials * fmax(0, seconds.cpu - seconds.gpu);
  return weigh(w, known, seconds);
}

/* What the call would save if its returning matrix were on the GPU already. Level 2 never gains by
 * an upload, which reads the host's memory just as the CPU's routine does. */
static double saving_by_reuse(const work_size *w, const knowledge *known, const gpu_profile *gpu) {
  work_size kept = *w;
  kept.link_bytes -= w->returning_bytes;
  const double cpu = model_cpu(known->cpu, w) * (known->correction.cpu ? known->correction.cpu : 1);
  return fmin(cpu, w->is_level2 ? cpu : model_gpu(gpu, w)) - model_gpu(gpu, &kept);
}

/* A matrix is kept once the calls that it has come back for would have repaid that. */
decision decide(const work_size *given, const knowledge *known, policy_state *state) {
  const gpu_profile guess = model_optimistic_gpu(known->threads);
  work_size w = *given;
  w.link_bytes -= w.kept_bytes;
  const double saving = w.returns ? saving_by_reuse(&w, known, &guess) : 0;
  const bool keeps = saving > 0 && w.returns * saving >= model_keeping(&guess, w.returning_bytes);
  if (w.is_level2 && !w.kept_bytes && !keeps)
    return (decision){.reason = w.returns && saving <= 0 ? REASON_TOO_SMALL : GPU_NOT_RESIDENT,
                      .always_cpu = model_cpu(known->cpu, &w) < guess.latency};
  w.link_bytes -= keeps ? w.returning_bytes : 0;
  if (!state->is_repaid) {
    double *forgone = &state->forgone[known->cpu ? known->cpu->depth : DEPTH_NONE];
    if (keeps && w.is_level2 && isfinite(w.returns)) /* its earlier calls were not counted */
      *forgone = fmax(*forgone, w.returns * saving);
    const decision d = before_start(&w, known, state);
    if (d.need || d.reason)
      return d;
    state->is_repaid = true;
  }
  decision d = after_start(&w, known, state);
  d.starts_keeping = keeps;
  return d;
}
