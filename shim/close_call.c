#include "shim/close_call.h"
#include "shim/trial.h"

#include <math.h>

enum { KNOWN = 1024, RUNS = 4 };
static const double close_ratio = 2.5, share_of_savings = 0.25, fill_rate = 5e9;
static const double most_bytes = 192e6, most_batch_bytes = 24e6;

/* A trial is charged even when the cache has it, so that a first run decides as later ones will. */
static double allowance = 0.3;

static struct {
  uint64_t key;
  estimate correction;
} known[KNOWN];

void close_call_earn(double seconds_saved) { allowance += share_of_savings * seconds_saved; }

/* The nearest size on a scale with so many steps to a doubling, as a multiple of 8 if it is large.
 */
static int64_t nearest(int64_t size, int steps) {
  const int64_t rounded = llround(exp2(round(log2((double)size) * steps) / steps));
  return rounded < 32 ? rounded : (rounded + 4) / 8 * 8;
}

static op nearest_trial(const op *o) {
  const int steps = o->batch > 1 ? 1 : 2;
  int64_t m = nearest(op_m(o), steps), n = nearest(op_n(o), steps), k = nearest(op_k(o), steps);
  for (int64_t batch = nearest(o->batch, 1);;) {
    const op trial = trial_resized(o, m, n, k, batch);
    const int64_t longest = max64(m, max64(n, k));
    if (op_bytes_read(&trial) + op_bytes_written(&trial) <=
        (batch > 1 ? most_batch_bytes : most_bytes))
      return trial;
    if (batch > 1) {
      batch /= 2;
      continue;
    }
    m = m == longest ? nearest(m * 2 / 3, 2) : m;
    n = n == longest ? nearest(n * 2 / 3, 2) : n;
    k = k == longest ? nearest(k * 2 / 3, 2) : k;
  }
}

/* Measured over modelled, or 0 if the trial is not affordable yet. */
static estimate measure(const cpu_profile *cpu, const gpu_profile *gpu, const op *trial) {
  const work_size w = model_op(trial, cpu->threads);
  const estimate modelled = {model_cpu(cpu, &w), model_gpu(gpu, &w)};
  const double cost = RUNS * (modelled.cpu + modelled.gpu) + w.link_bytes / fill_rate;
  if (cost > allowance)
    return (estimate){0};
  allowance -= cost;
  return (estimate){calibration_seconds(cpu, cpu->threads, trial) / modelled.cpu,
                    calibration_seconds(NULL, cpu->threads, trial) / modelled.gpu};
}

estimate close_call_refine(const cpu_profile *cpu, const gpu_profile *gpu, const op *o,
                           estimate modelled) {
  /* How a provider copes with many small calls at once is hardest of all to foresee. */
  const double ratio = o->batch > 1 ? 4 * close_ratio : close_ratio;
  if (modelled.cpu > ratio * modelled.gpu || modelled.gpu > ratio * modelled.cpu)
    return modelled;
  const op trial = nearest_trial(o);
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
