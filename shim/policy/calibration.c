#include "shim/policy/calibration.h"
#include "shim/policy/calibration_store.h"
#include "shim/policy/microbench.h"
#include "shim/settings/settings.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { PROFILES = 256 };
static const double long_enough = 1e-3; /* seconds: a rung that shows the full rate */

/* Mostly held for under a microsecond, which is no reason to sleep. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static cpu_profile profiles[PROFILES]; /* appended to, and never changed once counted */
static _Atomic int profile_count;

void calibration_lock(void) { pthread_mutex_lock(&lock); }
void calibration_unlock(void) { pthread_mutex_unlock(&lock); }

static void unlock_in_child(void) { lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; }

__attribute__((constructor)) static void guard_fork(void) {
  pthread_atfork(NULL, NULL, unlock_in_child);
}

static const char *variable(const char *name) {
  const char *value = secure_getenv(name);
  return value ? value : "";
}

static uint64_t provider_key(const provider *p, int threads, precision letter) {
  struct stat file = {0};
  object blas = p->object;
  object_containing(&blas, p->routines[CPU_GEMM][letter]);
  stat(*blas.path ? blas.path : "/proc/self/exe", &file);
  return store_key("%ld %ld %d %d %.40s %.40s", file.st_size, file.st_mtime, threads,
                   provider_threads(p), variable("OPENBLAS_CORETYPE"),
                   variable("MKL_ENABLE_INSTRUCTIONS"));
}

static uint64_t settings_key(void) {
  const gpu_settings *s = &settings.gpu;
  return store_key("%d %d %d %d %ld %.200s %.200s", s->backend, s->kernels, s->device_count,
                   s->devices[0], s->memory_cap, variable("CUDA_VISIBLE_DEVICES"),
                   variable("HIP_VISIBLE_DEVICES"));
}

/* 48 bits, so that the cache can hold it as a number. */
static uint64_t gpu_key(void) {
  static uint64_t key;
  if (!key) {
    key = store_key("%s %ld", gpu_description(), settings.gpu.memory_cap) >> 16 | 1;
    store_replace(settings_key(), (double)key);
  }
  return key;
}

uint64_t calibration_shape(const blas_op *o) {
  const view *views[] = {&o->a, &o->b, &o->c};
  uint64_t flags = (uint64_t)o->kind * 8 + (uint64_t)o->precision * 2 + (o->beta != 0);
  for (int i = 0; i < 3; i++) {
    const view *v = views[i];
    flags = flags << 8 | (uint64_t)(v->shape << 5 | !!v->trans << 4 | v->upper << 3 |
                                    !v->stride << 2 | (int)(v->data - o->c.data));
  }
  const uint64_t parts[] = {(uint64_t)op_m(o), (uint64_t)op_n(o), (uint64_t)op_k(o),
                            (uint64_t)o->batch};
  for (int i = 0; i < 4; i++)
    flags = ((flags ^ flags >> 29) + parts[i]) * 0x9e3779b97f4a7c15U;
  return flags | 1;
}

static uint64_t microbench_key(uint64_t side, int threads, const blas_op *trial) {
  return store_key("%lx %d %lx", side, threads, calibration_shape(trial));
}

double calibration_seconds(const cpu_profile *cpu, bool on_cpu, const blas_op *trial) {
  const uint64_t key = microbench_key(on_cpu ? cpu->key : gpu_key(), cpu->threads, trial);
  const double known = store_read(key);
  const double measured = known ? 0 : microbench_run(cpu->provider, on_cpu, *trial, cpu->threads);
  return measured ? store_offer(key, measured) : known;
}

const cpu_profile *calibration_cpu_so_far(const provider *p, int threads, precision letter) {
  for (int i = profile_count - 1; i >= 0; i--)
    if (profiles[i].serial == p->serial && profiles[i].threads == threads &&
        profiles[i].precision == letter)
      return &profiles[i];
  return NULL;
}

/* A product with almost nothing to multiply, which shows how fast a side moves so many bytes each
 * way. A GPU gets them in a factor, since it is not sent c. */
static blas_op streaming_trial(precision letter, int64_t bytes, bool on_cpu) {
  const int64_t elements = bytes / precision_size(letter);
  return on_cpu ? microbench_gemm(letter, 1000, elements / 1000, 16, 1)
                : microbench_gemm(letter, 60, elements / 60, 60, 0);
}

static bool measure_cpu(cpu_profile *c) {
  double seconds = 0;
  for (int64_t n = 64;
       c->samples < (c->depth == DEPTH_FULL ? CPU_SAMPLES : 1) && seconds < long_enough; n *= 2) {
    const blas_op gemm = microbench_gemm(c->precision, n, n, n, 0);
    seconds = calibration_seconds(c, true, &gemm);
    c->flops[c->samples] = op_flops(&gemm);
    /* A rung that is slower than the last one met a busy machine, which must not be remembered. */
    seconds = c->samples ? fmin(seconds, 8 * c->seconds[c->samples - 1]) : seconds;
    c->seconds[c->samples++] = seconds;
    if (!seconds)
      return false;
  }
  const double rate = c->flops[c->samples - 1] / seconds;
  if (c->depth == DEPTH_FULL) {
    const blas_op stream =
        streaming_trial(c->precision, (int64_t)fmin(8e6, rate * long_enough / 4 + 1e5), true);
    seconds = calibration_seconds(c, true, &stream);
    c->bandwidth = (op_bytes_read(&stream) + op_bytes_written(&stream)) /
                   fmax(seconds - op_flops(&stream) / rate, seconds / 2);
  }
  return seconds > 0;
}

const cpu_profile *calibration_cpu(const provider *p, int threads, precision letter,
                                   cpu_depth depth) {
  const cpu_profile *known = calibration_cpu_so_far(p, threads, letter);
  if ((known && known->depth >= depth) || profile_count == PROFILES)
    return known;
  cpu_profile *c = &profiles[profile_count];
  *c = (cpu_profile){.provider = p,
                     .serial = p->serial,
                     .key = provider_key(p, threads, letter),
                     .threads = threads,
                     .precision = letter,
                     .depth = depth,
                     .bandwidth = 5e9};
  if (!measure_cpu(c))
    return known;
  profile_count++;
  return c;
}

static bool gpu_from(gpu_profile *out, uint64_t gpu, const cpu_profile *cpu, bool measure) {
  const int threads = cpu->threads;
  const precision letter = cpu->precision;
  const blas_op tiny = microbench_gemm(letter, 32, 32, 32, 0),
                stream = streaming_trial(letter, threads > 2 ? 16000000 : 8000000, false);
  const uint64_t rate_key = store_key("%lx rate %d", gpu, letter);
  out->latency = measure ? calibration_seconds(cpu, false, &tiny)
                         : store_read(microbench_key(gpu, threads, &tiny));
  const double seconds = measure ? calibration_seconds(cpu, false, &stream)
                                 : store_read(microbench_key(gpu, threads, &stream));
  double link;
  out->rate = store_read(rate_key);
  if (!out->rate && measure && gpu_measure_peaks(letter, &link, &out->rate) == GPU_OK)
    out->rate = store_offer(rate_key, out->rate);
  out->bandwidth = (op_bytes_read(&stream) + op_bytes_written(&stream)) /
                   fmax(seconds - out->latency, seconds / 2);
  return out->latency > 0 && seconds > 0 && out->rate > 0;
}

bool calibration_gpu(gpu_profile *out, const cpu_profile *beside) {
  static struct gpu_for_threads {
    int threads;
    gpu_profile profile;
  } known[PRECISIONS];
  struct gpu_for_threads *latest = &known[beside->precision];
  if (latest->threads != beside->threads)
    latest->threads = gpu_from(&latest->profile, gpu_key(), beside, true) ? beside->threads : 0;
  *out = latest->profile;
  return latest->threads != 0;
}

bool calibration_last_gpu(gpu_profile *out, const cpu_profile *beside) {
  const uint64_t gpu = (uint64_t)store_read(settings_key());
  return gpu && gpu_from(out, gpu, beside, false);
}
