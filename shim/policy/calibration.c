#include "shim/policy/calibration.h"
#include "core/host/clock.h"
#include "core/host/guard.h"
#include "core/host/hash.h"
#include "gpu/gpu.h"
#include "shim/policy/calibration_store.h"
#include "shim/policy/microbench.h"
#include "shim/settings/settings.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { ENTRIES = 512, TURN_POLLS = 3000 };
static constexpr double long_enough = 1e-3; /* seconds: a sample that shows the full rate */

/* What is known for one subject. A newer entry replaces an older one. */
typedef struct {
  uint64_t serial;
  int threads;
  precision precision;
  cpu_profile cpu;
  gpu_profile gpu; /* has no rate if it is unknown */
  bool gpu_was_sought, gpu_is_current;
} entry;

static entry entries[ENTRIES]; /* appended to, and never changed once counted */
static _Atomic int entry_count;
static lock calibrating;

/* Emulation must win by this factor, which is more than the noise in either rate. */
static constexpr double emulation_margin = 1.3;
static _Atomic bool emulates[PRECISIONS];

/* A round trip to the GPU that takes this many seconds has waited for a core, or for another job.
 * Measuring is then put off, for ever longer, and in the end done for this process alone. */
static constexpr double disturbed_latency = 1e-3;
static constexpr double first_delay = 0.1;
enum { MOST_DELAYS = 7 };
static int delays;
static double delayed_until;

static void in_child(void) { lock_after_fork(&calibrating); }

[[gnu::constructor]] static void watch_forks(void) { pthread_atfork(nullptr, nullptr, in_child); }

typedef struct {
  bool may_decline, has_run;
  void (*body)(void *), *data;
} section;

static void enter(void *argument) {
  section *s = argument;
  if (!s->may_decline)
    lock_take(&calibrating);
  s->has_run = !s->may_decline || lock_try(&calibrating);
  if (s->has_run)
    s->body(s->data);
}

static void leave(void *) { lock_release(&calibrating); }

bool calibration_exclusively(bool may_decline, void (*body)(void *), void *data) {
  section s = {may_decline, false, body, data};
  guard_run(enter, leave, &s);
  return s.has_run;
}

static const entry *find(const subject *s) {
  for (int i = entry_count - 1; i >= 0; i--)
    if (entries[i].serial == s->provider->serial && entries[i].threads == s->threads &&
        entries[i].precision == s->precision)
      return &entries[i];
  return nullptr;
}

void calibration_recall(const subject *s, knowledge *known) {
  const entry *e = find(s);
  known->cpu = e ? &e->cpu : nullptr;
  known->gpu = e && e->gpu.rate ? &e->gpu : nullptr;
  known->gpu_was_sought = e && e->gpu_was_sought;
  known->gpu_is_current = e && e->gpu_is_current;
}

static gpu_status append(const entry *e) {
  if (entry_count == ENTRIES)
    return GPU_NO_MEMORY;
  entries[entry_count] = *e;
  entry_count++;
  return GPU_OK;
}

static uint64_t provider_key(const subject *s) {
  struct stat file = {};
  object blas = s->provider->object;
  object_containing(&blas, s->provider->routines[CPU_GEMM][s->precision]);
  stat(*blas.path ? blas.path : "/proc/self/exe", &file);
  const int64_t facts[] = {file.st_size, file.st_mtime, provider_threads(s->provider)};
  const uint64_t key = hash_bytes(store_key_start(), facts, sizeof facts);
  return hash_text(hash_text(key, secure_getenv("OPENBLAS_CORETYPE")),
                   secure_getenv("MKL_ENABLE_INSTRUCTIONS"));
}

/* Under this is kept the key of the GPU that these settings last found. */
static uint64_t settings_key(void) {
  const gpu_settings *s = &settings.gpu;
  const int64_t facts[] = {s->backend,    s->kernels,    s->device_count,
                           s->devices[0], s->memory_cap, settings.emulation};
  const uint64_t key = hash_bytes(store_key_start(), facts, sizeof facts);
  return hash_text(hash_text(key, secure_getenv("CUDA_VISIBLE_DEVICES")),
                   secure_getenv("HIP_VISIBLE_DEVICES")) |
         1;
}

/* 48 bits, so that the store can hold it as a number. */
static uint64_t gpu_key(void) {
  return hash_word(hash_text(store_key_start(), gpu_description()),
                   (uint64_t)settings.gpu.memory_cap * 4 + (uint64_t)settings.emulation) >>
             16 |
         1;
}

uint64_t calibration_shape(const blas_op *o) {
  const view *views[] = {&o->a, &o->b, &o->c};
  uint64_t flags = (uint64_t)o->kind * 8 + (uint64_t)o->precision * 2 + (o->beta != 0);
  for (int i = 0; i < 3; i++) {
    const view *v = views[i];
    flags = flags << 8 | (uint64_t)(v->shape << 5 | !!v->trans << 4 | v->upper << 3 |
                                    !v->stride << 2 | (int)(v->data - o->c.data));
  }
  const int64_t sizes[] = {op_m(o), op_n(o), op_k(o), o->batch};
  uint64_t hash = hash_word(HASH_START, flags);
  for (int i = 0; i < COUNT_OF(sizes); i++)
    hash = hash_word(hash, (uint64_t)sizes[i]);
  return hash | 1;
}

static uint64_t trial_key(uint64_t side, int threads, const blas_op *trial) {
  return hash_word(hash_word(side, (uint64_t)threads), calibration_shape(trial)) | 1;
}

/* What was measured beside other calls says little of the machine, so no later run gets it. */
static double keep(uint64_t key, double value) {
  if (value && (gpu_is_crowded() || delays == MOST_DELAYS))
    store_keep_privately(key, value);
  else if (value)
    return store_offer(key, value);
  return value;
}

double calibration_seconds(const subject *s, bool on_cpu, const blas_op *trial) {
  const uint64_t key = trial_key(on_cpu ? provider_key(s) : gpu_key(), s->threads, trial);
  const double known = store_read(key);
  return known ? known : keep(key, microbench_run(s->provider, on_cpu, *trial, s->threads));
}

/* A product with almost nothing to multiply, which shows how fast a side moves so many bytes each
 * way. A GPU gets them in a factor, since it is not sent c. */
static blas_op streaming_trial(precision letter, int64_t bytes, bool on_cpu) {
  const int64_t elements = bytes / precision_size(letter);
  return on_cpu ? microbench_gemm(letter, 1000, elements / 1000, 16, 1)
                : microbench_gemm(letter, 60, elements / 60, 60, 0);
}

static bool measure_cpu(const subject *s, cpu_profile *c) {
  double seconds = 0;
  for (int64_t n = 64;
       c->samples < (c->depth == DEPTH_FULL ? CPU_SAMPLES : 1) && seconds < long_enough; n *= 2) {
    const blas_op gemm = microbench_gemm(s->precision, n, n, n, 0);
    seconds = calibration_seconds(s, true, &gemm);
    c->flops[c->samples] = op_flops(&gemm);
    /* A sample whose rate is lower than the last one's met a busy machine. */
    seconds = c->samples ? fmin(seconds, 8 * c->seconds[c->samples - 1]) : seconds;
    c->seconds[c->samples++] = seconds;
    if (!seconds)
      return false;
  }
  const double rate = c->flops[c->samples - 1] / seconds;
  if (c->depth == DEPTH_FULL) {
    const blas_op stream =
        streaming_trial(s->precision, (int64_t)fmin(8e6, rate * long_enough / 4 + 1e5), true);
    seconds = calibration_seconds(s, true, &stream);
    c->bandwidth = (op_bytes_read(&stream) + op_bytes_written(&stream)) /
                   fmax(seconds - op_flops(&stream) / rate, seconds / 2);
  }
  return seconds > 0;
}

gpu_status calibration_measure_cpu(const subject *s, cpu_depth depth) {
  const entry *known = find(s);
  if (known && known->cpu.depth >= depth)
    return GPU_OK;
  entry e = {
      .serial = s->provider->serial,
      .threads = s->threads,
      .precision = s->precision,
      .cpu = {.threads = s->threads, .precision = s->precision, .depth = depth, .bandwidth = 5e9}};
  return measure_cpu(s, &e.cpu) ? append(&e) : GPU_NO_MEMORY;
}

static blas_op latency_trial(precision letter) { return microbench_gemm(letter, 32, 32, 32, 0); }

static bool is_put_off(const subject *s) {
  if (delays == MOST_DELAYS || clock_seconds() < delayed_until)
    return delays < MOST_DELAYS;
  if (microbench_run(s->provider, false, latency_trial(s->precision), s->threads) <
      disturbed_latency)
    return false;
  delayed_until = clock_seconds() + ldexp(first_delay, delays++);
  return true;
}

/* 0 if it is not known, and 1 where there is no emulation. */
static double find_emulated_rate(precision p, uint64_t gpu, bool measures) {
  if (!settings.emulation || !precision_is_double(p))
    return 1;
  const uint64_t key = hash_text(hash_word(gpu, p), "emulated") | 1;
  const double known = store_read(key);
  gpu_peaks measured;
  return known || !measures || gpu_measure_peaks(p, true, &measured) != GPU_OK
             ? known
             : keep(key, measured.rate);
}

/* Reads what the store has of a GPU, and with `measures` finds the rest. */
static gpu_profile find_gpu(const subject *s, uint64_t gpu, bool measures) {
  const blas_op trials[] = {
      latency_trial(s->precision),
      streaming_trial(s->precision, s->threads > 2 ? 16000000 : 8000000, false)};
  double seconds[2], peaks[3] = {};
  gpu_peaks measured = {};
  bool is_whole = true;
  for (int i = 0; i < COUNT_OF(trials); i++) {
    seconds[i] = measures ? calibration_seconds(s, false, &trials[i])
                          : store_read(trial_key(gpu, s->threads, &trials[i]));
    is_whole &= seconds[i] > 0;
  }
  for (int i = 0; is_whole && i < COUNT_OF(peaks); i++) {
    const uint64_t key = hash_word(hash_word(gpu, s->precision), (uint64_t)i) | 1;
    peaks[i] = store_read(key);
    if (!peaks[i] && measures &&
        (measured.rate || gpu_measure_peaks(s->precision, false, &measured) == GPU_OK))
      peaks[i] = keep(key, (double[]){measured.link, measured.memory, measured.rate}[i]);
    is_whole &= peaks[i] > 0;
  }
  const double emulated = is_whole ? find_emulated_rate(s->precision, gpu, measures) : 0;
  if (!emulated)
    return (gpu_profile){};
  const double bytes = op_bytes_read(&trials[1]) + op_bytes_written(&trials[1]);
  return (gpu_profile){.latency = seconds[0],
                       .bandwidth = bytes / fmax(seconds[1] - seconds[0], seconds[1] / 2),
                       .link = peaks[0],
                       .memory = peaks[1],
                       .rate = peaks[2],
                       .emulated_rate = emulated > emulation_margin * peaks[2] ? emulated : 0};
}

gpu_status calibration_seek_gpu(const subject *s) {
  entry e = *find(s);
  if (e.gpu_was_sought)
    return GPU_OK;
  const uint64_t gpu = (uint64_t)store_read(settings_key());
  e.gpu = gpu ? find_gpu(s, gpu, false) : (gpu_profile){};
  e.gpu_was_sought = true;
  return append(&e);
}

typedef struct {
  const subject *subject;
  bool may_decline;
  store_turn turn;
  gpu_profile profile;
  bool is_put_off;
} measurement;

static void end_turn(void *argument) { store_end_turn(&((measurement *)argument)->turn); }

/* A process that never ends its turn is passed over in the end. */
static void measure_in_turn(void *argument) {
  measurement *m = argument;
  store_take_turn(&m->turn);
  for (int polls = 0; m->turn.is_taken && !m->may_decline && polls < TURN_POLLS; polls++) {
    end_turn(m);
    clock_sleep(10000000);
    store_take_turn(&m->turn);
  }
  m->is_put_off = m->may_decline && (m->turn.is_taken || is_put_off(m->subject));
  if (!m->is_put_off)
    m->profile = find_gpu(m->subject, gpu_key(), true);
}

gpu_status calibration_measure_gpu(const subject *s, bool may_decline) {
  entry e = *find(s);
  const gpu_status started = gpu_start(may_decline);
  if (e.gpu_is_current || started != GPU_OK)
    return started;
  measurement m = {s, may_decline, {.folder = -1}, find_gpu(s, gpu_key(), false), false};
  if (!m.profile.rate)
    guard_run(measure_in_turn, end_turn, &m);
  if (!m.profile.rate)
    return m.is_put_off ? GPU_BUSY : gpu_outlook() != GPU_OK ? gpu_outlook() : GPU_NO_MEMORY;
  store_replace(settings_key(), (double)gpu_key());
  emulates[s->precision] = m.profile.emulated_rate > 0;
  e.gpu = m.profile;
  e.gpu_was_sought = e.gpu_is_current = true;
  return append(&e);
}

emulation calibration_emulation(precision p) {
  return settings.emulation == EMULATION_ALWAYS
             ? precision_is_double(p) ? EMULATION_ALWAYS : EMULATION_NEVER
         : emulates[p] ? EMULATION_WHERE_FASTER
                       : EMULATION_NEVER;
}
