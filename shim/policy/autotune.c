#include "shim/policy/autotune.h"
#include "core/host/hash.h"
#include "fallback/cpu/batch.h"
#include "shim/policy/microbench.h"

#include <math.h>

enum { KNOWN = 1024, RUNS = 4 };
static constexpr double fill_rate = 5e9;
static constexpr double most_bytes = 192e6;
static constexpr double most_batch_bytes = 64e6;
static constexpr double longest_copy = 5e-3;

/* A key is written after its correction, and neither changes again. */
typedef struct {
  _Atomic uint64_t key;
  estimate correction;
} timed_shape;

static timed_shape timed[KNOWN];

/* The middle of a size's class, on a scale with so many classes to a doubling. Providers change
 * method at powers of two, so no class spans one. */
static int64_t nearest(int64_t size, int steps) {
  const int64_t middle = (int64_t)exp2((floor(log2((double)size) * steps) + 0.5) / steps);
  return middle < 64 ? middle : (middle + 4) / 8 * 8;
}

static blas_op nearest_trial(const blas_op *o, const gpu_profile *gpu) {
  const double limit =
      fmin(o->batch > 1 ? most_batch_bytes : most_bytes, gpu->bandwidth * longest_copy);
  const int steps = o->batch > 1 ? 1 : 2;
  int64_t m = nearest(op_m(o), steps), n = nearest(op_n(o), steps), k = nearest(op_k(o), steps);
  for (int64_t batch = o->batch > 1 ? nearest(o->batch, 1) : 1;;) {
    const blas_op trial = microbench_resized(o, m, n, k, batch);
    const int64_t longest = max64(m, max64(n, k));
    if (op_bytes_read(&trial) + op_bytes_written(&trial) <= limit)
      return trial;
    if (batch > 1) {
      batch /= 2;
      continue;
    }
    m = m == longest ? m * 2 / 3 : m;
    n = n == longest ? n * 2 / 3 : n;
    k = k == longest ? k * 2 / 3 : k;
  }
}

trial_shape autotune_shape(const subject *s, const gpu_profile *gpu, const blas_op *o) {
  trial_shape trial = {nearest_trial(o, gpu), 0};
  trial.key = hash_word(hash_word(calibration_shape(&trial.op), s->provider->serial),
                        (uint64_t)s->threads) |
              1;
  return trial;
}

/* The key's place or a vacant one; nullptr if there is neither. */
static timed_shape *place_of(uint64_t key) {
  for (uint64_t tries = 0; tries < 32; tries++) {
    timed_shape *place = &timed[((key >> 32) + tries) % KNOWN];
    if (!place->key || place->key == key)
      return place;
  }
  return nullptr;
}

/* With no room to remember a shape, the model stands. */
estimate autotune_recall(const trial_shape *trial) {
  const timed_shape *place = place_of(trial->key);
  return !place ? (estimate){1, 1} : place->key == trial->key ? place->correction : (estimate){};
}

static estimate modelled(const subject *s, const knowledge *known, const blas_op *trial) {
  const work_size w = model_op(trial, cpu_spreading(trial, s->threads));
  return (estimate){model_cpu(known->cpu, &w), model_gpu(known->gpu, &w)};
}

double autotune_cost(const subject *s, const knowledge *known, const trial_shape *trial) {
  const estimate seconds = modelled(s, known, &trial->op);
  return fmax(RUNS * seconds.cpu, microbench_least_seconds(true, &trial->op, s->threads)) +
         RUNS * seconds.gpu +
         (op_bytes_read(&trial->op) + op_bytes_written(&trial->op)) / fill_rate;
}

void autotune_measure(const subject *s, const knowledge *known, const trial_shape *trial) {
  timed_shape *place = place_of(trial->key);
  if (!place || place->key)
    return;
  const estimate seconds = modelled(s, known, &trial->op);
  const bool is_level2 =
      trial->op.kind == OP_GEMV; /* whose GPU time is the memory's, as modelled */
  place->correction =
      (estimate){calibration_seconds(s, true, &trial->op) / seconds.cpu,
                 is_level2 ? 1 : calibration_seconds(s, false, &trial->op) / seconds.gpu};
  if (place->correction.cpu && place->correction.gpu)
    place->key = trial->key;
}
