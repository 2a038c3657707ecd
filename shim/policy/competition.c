#include "shim/policy/competition.h"
#include "core/host/clock.h"
#include "core/host/hash.h"
#include "gpu/gpu.h"
#include "shim/settings/settings.h"

#include <math.h>

enum { CLASSES = 256 };
static const int64_t job_memory =
    10000000000; /* nanoseconds for which another job is believed in */
/* The weight of a new time. One that was bad counts for more, since it must not happen often. */
static const double slower_weight = 0.5, faster_weight = 0.25;
/* The GPU's slowdown fades by this much while the CPU works for as long as the GPU would take, so
 * that the GPU is tried again now and then, at a small share of the time. */
static const double forgetting = 0.02;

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
    return (estimate){0};
  const slowdown *known = class_of(w);
  return (estimate){expf(known->cpu), expf(known->gpu)};
}

/* Another job shows in one of two ways. It has the memory, so that operands go up many times; or it
 * has the device in turns of a millisecond or so, for which even a tiny call must wait. */
static bool finds_another_job(const work_size *w, const gpu_call *call) {
  return (!settings.gpu.memory_cap && (double)call->link_bytes > 2 * w->link_bytes) ||
         gpu_measure_wait() > 3e-4;
}

static void blend(_Atomic float *mean, double ratio) {
  const double old = *mean, observed = log(ratio);
  *mean = (float)(old + (observed - old) * (observed > old ? slower_weight : faster_weight));
}

void competition_observe(const work_size *w, const decision *d, const gpu_call *call,
                         double seconds) {
  const bool has_lost = call && seconds > d->seconds.cpu && seconds > 1.5 * d->seconds.gpu;
  if (has_lost && !gpu_is_crowded() && finds_another_job(w, call))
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
