/* One op, on one device or spread over several. */
#include "gpu/gpu.h"
#include "gpu/level3/blocking.h"
#include "gpu/level3/executor.h"
#include "gpu/memory/prefault.h"
#include "gpu/memory/resident.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

enum { BYTES_FOR_A_DEVICE = 64 << 20 };
static_assert((int)PLAN_MOST_SHARES >= (int)GPU_MOST_DEVICES, "each device has a share");

typedef struct {
  const blas_op *op;
  gpu_call *call;
  plan_progress *progress;
} request;

/* Plans for what the device can give, and reserves it. Less memory means smaller tiles. */
static bool make_room(device_memory *m, const blas_op *o, int64_t budget, int64_t largest,
                      plan *p) {
  channel *c = m->channel;
  const tiling style = c->is_crowded || c->emulates ? TILES_FEWEST
                       : c->has_blas                ? TILES_VENDOR
                                                    : TILES_BUILTIN;
  if (plan_for_device(p, o, budget, largest, style) &&
      plan_device_bytes(p) <= heap_largest_hole(&m->heap))
    return true;
  budget = min64(budget, channel_budget(c));
  while (channel_is_ok(c) && plan_for_device(p, o, budget, largest, style)) {
    if (memory_reserve(m, plan_device_bytes(p)))
      return true;
    budget = plan_device_bytes(p) / 2;
  }
  return channel_require(c, false, GPU_NO_MEMORY);
}

/* Settles on one plan that fits all the devices. */
static bool prepare(const lease *l, const request *r, device_memory **memories, plan *p) {
  int64_t budget = l->memory_cap, most_pinned = INT64_MAX;
  for (int i = 0; i < l->count; i++)
    most_pinned = min64(most_pinned, l->channels[i]->most_pinned);
  for (int i = 0; i < l->count; i++) {
    plan fitted;
    memories[i] = memory_begin(l->channels[i], r->op->precision);
    if (!memories[i])
      return false;
    resident_admit(memories[i], r->call);
    if (!make_room(memories[i], r->op, budget, staging_largest_tile(most_pinned), &fitted))
      return false;
    if (!i || plan_device_bytes(&fitted) < budget) {
      *p = fitted;
      budget = plan_device_bytes(p);
    }
  }
  return true;
}

static bool divides_by_zero(const blas_op *o) {
  static const double zeros[2];
  const view *triangle = op_shaped_factor(o);
  for (int64_t member = 0; o->kind == OP_SOLVE && !triangle->unit && member < o->batch; member++)
    for (int64_t i = 0; i < triangle->rows; i++)
      if (!memcmp(view_matrix(triangle, member) + i * (triangle->ld + 1) * triangle->size, zeros,
                  triangle->size))
        return true;
  return false;
}

/* A GPU has no flags, but they follow from what went up and what came back. */
static int flags_for(const blas_op *o, const number_range *range) {
  const double alpha = fabs(creal(o->alpha)) + fabs(cimag(o->alpha));
  const double read = range_magnitude(range, range->read) + (isfinite(alpha) ? 0 : alpha);
  const double written = range_magnitude(range, range->written);
  int flags = range->fp_flags | (isnan(written) && !isnan(read) ? FE_INVALID : 0);
  if (!isfinite(written) && isfinite(read))
    flags |= divides_by_zero(o) ? FE_DIVBYZERO : FE_OVERFLOW | FE_INEXACT;
  return flags;
}

static void drive(executor **executors, int count) {
  for (int turn = 0;; turn++) {
    executor *waiting[GPU_MOST_DEVICES];
    int unfinished = 0;
    bool has_moved = false;
    for (int i = 0; i < count; i++)
      if (executors[i] && !executor_is_over(executors[i])) {
        has_moved |= executor_advance(executors[i]);
        waiting[unfinished++] = executors[i];
      }
    if (!unfinished)
      return;
    if (!has_moved)
      staging_idle(&waiting[(unsigned)turn % (unsigned)unfinished]->memory->staging,
                   unfinished > 1);
  }
}

static void run_leased(const lease *l, void *data) {
  const request *r = data;
  plan *p = &r->progress->plan;
  device_memory *memories[GPU_MOST_DEVICES] = {};
  executor *executors[GPU_MOST_DEVICES];
  prefault *pages = channel_scratch(l->channels[0], sizeof *pages);
  if (!pages || !prepare(l, r, memories, p))
    return;
  const int shares = (int)min64(l->count, plan_most_shares(p));
  for (p->shares = shares, p->share = 0; p->share < shares; p->share++)
    executors[p->share] = executor_begin(memories[p->share], p);
  prefault_begin(pages, &p->op);
  drive(executors, shares);
  prefault_end(pages);
  for (int i = 0; i < shares; i++)
    if (executors[i]) {
      r->progress->committed[i] = executor_end(executors[i]);
      resident_account(executors[i]->memory, r->call);
      r->call->fp_flags |= flags_for(r->op, &executors[i]->memory->range);
    }
}

void gpu_run(const blas_op *o, gpu_call *call, plan_progress *progress) {
  const double bytes = op_bytes_read(o) + op_bytes_written(o);
  const lease_size size = {(int)fmax(1, fmin(bytes / BYTES_FOR_A_DEVICE, GPU_MOST_DEVICES)), bytes,
                           op_flops(o)};
  *progress = (plan_progress){};
  lease_run(call, size, run_leased, &(request){o, call, progress});
}
