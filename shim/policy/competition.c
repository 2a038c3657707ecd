#include "shim/policy/competition.h"
#include "core/host/clock.h"
#include "core/host/hash.h"
#include "gpu/gpu.h"

#include <math.h>

enum { CLASSES = 256 };
static constexpr int64_t job_memory =
    10000000000; /* nanoseconds for which another job is believed in */
/* The weight of a new time. One that was bad counts for more, since it must not happen often. */
static constexpr double slower_weight = 0.5;
static constexpr double faster_weight = 0.25;
/* The GPU's slowdown fades by this much while the CPU works for as long as the GPU would take, so
 * that the GPU is tried again now and then, at a small share of the time. */
static constexpr double forgetting = 0.01;

/* Logarithms, so that 0 is no slowdown. Threads may lose each other's updates. */
typedef struct {
  _Atomic float cpu, gpu;
} slowdown;

static slowdown classes[CLASSES];
static _Atomic int64_t job_seen_at;

static slowdown *class_of(const work_size *w) {
  const uint64_t key =
      hash_word(hash_word((uint64_t)ilogb(w->gpu_flops + 1), (uint64_t)ilogb(w->link_bytes + 1)),
                w->precision);
  return &classes[key % CLASSES];
}

static bool is_felt(void) {
  return gpu_is_crowded() || (job_seen_at && clock_nanoseconds() - job_seen_at < job_memory);
}

estimate competition_slowdown(const work_size *w) {
  if (!is_felt())
    return (estimate){};
  const slowdown *known = class_of(w);
  return (estimate){expf(known->cpu), expf(known->gpu)};
}

/* Another job has the device in turns of a millisecond or more, or it has the memory, so that
 * operands go up many times. Either way, call after call loses to the CPU by far more than the
 * model could be wrong. A call that loads kernels or meets fresh pages loses only once. */
static bool reveals_another_job(const decision *d, double seconds) {
  enum { LOSSES_IN_A_ROW = 4 };
  static _Atomic int losses;
  const double expected = d->seconds.gpu;
  losses = seconds > fmax(d->seconds.cpu, fmax(2 * expected, expected + 1e-3)) ? losses + 1 : 0;
  return losses >= LOSSES_IN_A_ROW;
}

static void blend(_Atomic float *mean, double ratio) {
  const double old = *mean, observed = log(ratio);
  *mean = (float)(old + (observed - old) * (observed > old ? slower_weight : faster_weight));
}

void competition_observe(const work_size *w, const decision *d, const gpu_call *call,
                         double seconds) {
  if (call && !gpu_is_crowded() && reveals_another_job(d, seconds))
    job_seen_at = clock_nanoseconds();
  if (!is_felt())
    return;
  slowdown *known = class_of(w);
  if (call)
    blend(&known->gpu, seconds / (d->seconds.gpu + call->backlog));
  else {
    blend(&known->cpu, seconds / d->seconds.cpu);
    const double gpu_seconds = d->seconds.gpu * expf(known->gpu);
    known->gpu = (float)(known->gpu * exp(-forgetting * seconds / gpu_seconds));
  }
}
