/* The hardware's limits, from which the floor of a call follows. */
#include "core/host/clock.h"
#include "core/host/tuning.h"
#include "gpu/backend/dispatch.h"
#include "gpu/client/channel_pool.h"

#include <math.h>

static double finish(device *d, double began) {
  for (stream_role s = 0; s < STREAMS; s++)
    DEVICE_CALL(d, stream_finish, d->streams[s].handle);
  return clock_seconds() - began;
}

/* Zeros multiply faster than real data, so the device gets numbers with busy mantissas. */
static void fill(device *d, precision p, int64_t bytes, int64_t chunk) {
  uint64_t state = 1;
  for (int64_t i = 0; i < chunk / (precision_is_double(p) ? 8 : 4); i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const double x = (double)(int64_t)state * 0x1p-63;
    if (precision_is_double(p))
      ((double *)d->pinned_up.base)[i] = x;
    else
      ((float *)d->pinned_up.base)[i] = (float)x;
  }
  for (int64_t at = 0; at < bytes; at += chunk)
    DEVICE_CALL(d, upload, d->arena.base + at, d->pinned_up.base, (size_t)min64(chunk, bytes - at),
                d->streams[STREAM_UP].handle);
  finish(d, 0);
}

static double measure_link(device *d, int64_t chunk) {
  enum { COPIES = 8, TRIES = 3 };
  double best = 0;
  for (int attempt = 0; attempt < TRIES; attempt++) {
    const double began = clock_seconds();
    for (int i = 0; i < COPIES; i++) {
      DEVICE_CALL(d, upload, d->arena.base, d->pinned_up.base, (size_t)chunk,
                  d->streams[STREAM_UP].handle);
      DEVICE_CALL(d, download, d->pinned_down.base, d->arena.base + chunk, (size_t)chunk,
                  d->streams[STREAM_DOWN].handle);
    }
    best = fmax(best, 2.0 * COPIES * (double)chunk / finish(d, began));
  }
  return best;
}

/* Doubles n until the product takes long enough to show the full rate. */
static double measure_rate(device *d, precision p, int64_t largest) {
  const int64_t size = precision_size(p);
  double best = 0, seconds = 0;
  for (int64_t n = min64(256, largest); n <= largest && seconds < 2e-3; n *= 2) {
    const view a = {.data = d->arena.base, .rows = n, .cols = n, .ld = n, .size = (uint8_t)size};
    blas_op o = {.precision = p, .alpha = 1, .a = a, .b = a, .c = a, .batch = 1};
    o.c.data += n * n * size;
    for (int attempt = 0; attempt < 2; attempt++) {
      const double began = clock_seconds();
      dispatch_run(d, STREAM_COMPUTE, &o);
      seconds = finish(d, began);
    }
    best = fmax(best, op_flops(&o) / seconds);
  }
  return best;
}

gpu_status gpu_measure_peaks(precision p, double *link, double *rate) {
  lease l;
  gpu_status status = fleet_take(&l, 1);
  if (status != GPU_OK)
    return status;
  device *d = &l.stations[0]->device;
  if (device_enter(d)) {
    const int64_t budget = fleet_budget(d);
    int64_t n = 4096;
    while (n > 16 && 2 * n * n * precision_size(p) > budget)
      n /= 2;
    const int64_t matrix = n * n * precision_size(p), chunk = min64(tuning.chunk_max, matrix);
    if (dispatch_prepare(d, &(blas_op){.precision = p}) &&
        device_reserve(d, &d->arena, 2 * matrix, budget) &&
        device_pin(d, &d->pinned_up, chunk, chunk) &&
        device_pin(d, &d->pinned_down, chunk, chunk)) {
      fill(d, p, matrix, chunk);
      *link = measure_link(d, chunk);
      *rate = measure_rate(d, p, n);
    }
    device_leave(d);
  }
  status = d->status;
  fleet_return(&l);
  return status;
}
