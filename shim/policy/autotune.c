#include "shim/policy/autotune.h"
#include "shim/policy/microbench.h"

#include <math.h>

enum { KNOWN = 1024, RUNS = 4 };
static const double close_ratio = 2.5, share_of_savings = 0.25, fill_rate = 5e9;
static const double most_bytes = 192e6, most_batch_bytes = 64e6, longest_copy = 5e-3;

/* A trial is charged even when the cache has it, so that a first run decides as later ones will. */
static double allowance = 0.1;

static struct {
  uint64_t key;
  estimate correction;
} known[KNOWN];

void autotune_earn(double seconds_saved) { allowance += share_of_savings * seconds_saved; }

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

/* Measured over modelled, or 0 if the trial is not affordable yet. */
static estimate measure(const cpu_profile *cpu, const gpu_profile *gpu, const blas_op *trial) {
  const work_size w = model_op(trial, cpu->threads);
  const estimate modelled = {model_cpu(cpu, &w), model_gpu(gpu, &w)};
  const double cost =
      fmax(RUNS * modelled.cpu, microbench_least_seconds(true, trial, cpu->threads)) +
      RUNS * modelled.gpu + w.link_bytes / fill_rate;
  if (cost > allowance)
    return (estimate){0};
  allowance -= cost;
  return (estimate){calibration_seconds(cpu, true, trial) / modelled.cpu,
                    calibration_seconds(cpu, false, trial) / modelled.gpu};
}

estimate autotune_estimate(const cpu_profile *cpu, const gpu_profile *gpu, const blas_op *o,
                           const work_size *w) {
  const estimate modelled = {model_cpu(cpu, w), model_gpu(gpu, w)};
  const double ratio = o->batch > 1 ? 4 * close_ratio : close_ratio;
  if (modelled.cpu > ratio * modelled.gpu || modelled.gpu > model_cpu_at_worst(cpu, w))
    return modelled;
  const blas_op trial = nearest_trial(o, gpu);
  const uint64_t key = calibration_shape(&trial) ^ cpu->key << 1;
  uint64_t place = (key >> 32) % KNOWN;
  for (int tries = 0; known[place].key && known[place].key != key && tries < 32; tries++)
    place = (place + 1) % KNOWN;
  if (known[place].key != key) {
    const estimate correction = measure(cpu, gpu, &trial);
    if (!correction.cpu || !correction.gpu)
      return modelled;
    known[place].key = key;
    known[place].correction = correction;
  }
  return (estimate){modelled.cpu * known[place].correction.cpu,
                    modelled.gpu * known[place].correction.gpu};
}
