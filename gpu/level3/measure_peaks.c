/* The hardware's limits, from which the roofline bound of a call follows. */
#include "core/host/clock.h"
#include "gpu/gpu.h"
#include "gpu/memory/operands.h"
#include "gpu/tuning.h"

#include <math.h>

/* Seconds that outweigh a wait for a core. */
static constexpr double long_enough = 2e-2;

typedef struct {
  precision precision;
  bool emulates;
  gpu_peaks *peaks;
} request;

static double finish(channel *c, double began) {
  channel_finish(c, STREAM_COMPUTE);
  channel_finish(c, STREAM_UP);
  channel_finish(c, STREAM_DOWN);
  return clock_seconds() - began;
}

static void copy(channel *c, char *device, int64_t staged, int64_t bytes, bool up) {
  channel_next(c, COMMAND_COPY, up ? STREAM_UP : STREAM_DOWN)->copy =
      (copy_command){device, staged, bytes, bytes, 1, up};
  channel_post(c);
}

/* Zeros multiply faster than real data, so the device gets numbers with busy mantissas. */
static void fill(channel *c, precision p, char *device, int64_t bytes, int64_t chunk) {
  uint64_t state = 1;
  for (int64_t i = 0; i < chunk / (precision_is_double(p) ? 8 : 4); i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const double x = (double)(int64_t)state * 0x1p-63;
    if (precision_is_double(p))
      ((double *)c->staging.base)[i] = x;
    else
      ((float *)c->staging.base)[i] = (float)x;
  }
  for (int64_t at = 0; at < bytes; at += chunk)
    copy(c, device + at, 0, min64(chunk, bytes - at), true);
  finish(c, 0);
}

static double measure_link(channel *c, char *device, int64_t chunk) {
  enum { COPIES = 8, TRIES = 3 };
  double best = 0;
  for (int attempt = 0; attempt < TRIES; attempt++) {
    const double began = clock_seconds();
    for (int i = 0; i < COPIES; i++) {
      copy(c, device, 0, chunk, true);
      copy(c, device + chunk, chunk, chunk, false);
    }
    best = fmax(best, 2.0 * COPIES * (double)chunk / finish(c, began));
  }
  return best;
}

/* The best of several runs: the first loads the kernel, and any may wait for a core. */
static double time_op(channel *c, const blas_op *o, int repeats) {
  enum { TRIES = 6 };
  double seconds = INFINITY;
  for (int attempt = 0; attempt < (seconds < long_enough ? TRIES : 2); attempt++) {
    const double began = clock_seconds();
    for (int i = 0; i < repeats; i++)
      channel_run_blas(c, STREAM_COMPUTE, o);
    channel_finish(c, STREAM_COMPUTE);
    seconds = fmin(seconds, (clock_seconds() - began) / repeats);
  }
  return seconds;
}

static blas_op product(precision p, char *device, int64_t n, int64_t columns) {
  const element_type type = precision_type(p);
  return (blas_op){.precision = p,
                   .alpha = 1,
                   .a = view_of(device, n, n, n, type),
                   .b = view_of(device, n, columns, n, type),
                   .c = view_of(device + n * n * type_size(type), n, columns, n, type),
                   .batch = 1};
}

/* n doubles until the product takes long enough to show the full rate. */
static void measure_kernels(channel *c, precision p, char *device, int64_t largest,
                            gpu_peaks *peaks) {
  double seconds = 0;
  int64_t n = min64(256, largest);
  for (peaks->rate = 0; n <= largest && seconds < long_enough; n *= 2) {
    const blas_op o = product(p, device, n, n);
    seconds = time_op(c, &o, 1);
    peaks->rate = fmax(peaks->rate, op_flops(&o) / seconds);
  }
  const blas_op streaming = product(p, device, min64(2 * n, largest), 1);
  peaks->memory = view_bytes(&streaming.a, 1) / time_op(c, &streaming, 4);
}

static void measure(const lease *l, void *data) {
  const request *r = data;
  channel *c = l->channels[0];
  if (r->emulates && !c->emulates) {
    *r->peaks = (gpu_peaks){.rate = 1};
    return;
  }
  const int64_t budget = channel_budget(c), size = precision_size(r->precision);
  int64_t n = 4096;
  while (n > 16 && 2 * n * n * size > budget)
    n /= 2;
  const int64_t matrix = n * n * size,
                chunk = min64(min64(tuning.chunk_max, matrix), c->most_pinned / 2);
  device_memory *m = memory_begin(c, r->precision);
  if (!m || !channel_require(c, memory_reserve(m, 2 * matrix), GPU_NO_MEMORY) ||
      !channel_pin(c, 2 * chunk))
    return;
  char *device = heap_allocate(&m->heap, 2 * matrix);
  fill(c, r->precision, device, matrix, chunk);
  r->peaks->link = r->emulates ? 0 : measure_link(c, device, chunk);
  measure_kernels(c, r->precision, device, n, r->peaks);
}

gpu_status gpu_measure_peaks(precision p, bool emulates, gpu_peaks *peaks) {
  gpu_call call = {.threads = 1, .emulation = emulates ? EMULATION_WHERE_FASTER : EMULATION_NEVER};
  lease_run(&call, (lease_size){.most_devices = 1}, measure, &(request){p, emulates, peaks});
  return call.status;
}
