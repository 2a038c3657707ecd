/* One op, on one device or spread over several. */
#include "gpu/backend/dispatch.h"
#include "gpu/client/channel_pool.h"
#include "gpu/memory/prefault.h"

enum { BYTES_FOR_A_DEVICE = 64 << 20 };

/* Plans for what the device can give, and allocates it. Less memory means smaller tiles. */
static bool make_room(device *d, const blas_op *o, int64_t budget, plan *p) {
  const int64_t largest = staging_largest_tile(fleet_pinned_share());
  if (plan_for_device(p, o, budget, largest, !d->has_blas) &&
      plan_device_bytes(p) <= d->arena.bytes)
    return true;
  budget = min64(budget, fleet_budget(d));
  while (d->status == GPU_OK && plan_for_device(p, o, budget, largest, !d->has_blas)) {
    if (device_reserve(d, &d->arena, plan_device_bytes(p), budget))
      return true;
    if (d->status == GPU_NO_MEMORY)
      d->status = GPU_OK;
    budget = plan_device_bytes(p) / 2;
  }
  return device_fail(d, GPU_NO_MEMORY, 0, "allocate");
}

/* Settles on one plan that fits all the devices. Returns the first failure. */
static gpu_status prepare(const lease *l, const blas_op *o, plan *p) {
  int64_t budget = fleet_memory_cap();
  for (int i = 0; i < l->count; i++) {
    device *d = &l->stations[i]->device;
    if (device_enter(d)) {
      plan fitted;
      if (dispatch_prepare(d, o) && make_room(d, o, budget, &fitted) &&
          (!i || plan_device_bytes(&fitted) < budget)) {
        *p = fitted;
        budget = plan_device_bytes(p);
      }
      device_leave(d);
    }
    if (d->status != GPU_OK)
      return d->status;
  }
  return GPU_OK;
}

/* Gives one share a turn, or all its turns if it is alone. Returns whether it has more to do. */
static bool take_turn(executor *e, bool alone) {
  if (executor_is_over(e) || !device_enter(e->device))
    return false;
  do
    if (!executor_advance(e))
      pool_idle();
  while (alone && !executor_is_over(e));
  device_leave(e->device);
  return !executor_is_over(e);
}

static void execute(const lease *l, gpu_outcome *outcome) {
  plan *p = &outcome->plan;
  const int shares = (int)min64(l->count, plan_most_shares(p));
  for (p->shares = shares, p->share = 0; p->share < shares; p->share++) {
    station *s = l->stations[p->share];
    executor_begin(&s->executor, &s->device, p, fleet_pinned_share());
  }
  prefault pages;
  prefault_begin(&pages, &p->op);
  for (bool more = true; more;) {
    more = false;
    for (int i = 0; i < shares; i++)
      more |= take_turn(&l->stations[i]->executor, shares == 1);
  }
  prefault_end(&pages);
  for (int i = 0; i < shares; i++) {
    executor *e = &l->stations[i]->executor;
    outcome->committed[i] = executor_end(e);
    outcome->bytes_up += e->staging.bytes_up;
    outcome->bytes_down += e->staging.bytes_down;
    if (e->device->status != GPU_OK)
      outcome->status = e->device->status;
  }
}

void gpu_run(const blas_op *o, int threads, gpu_outcome *outcome) {
  const int64_t bytes = (int64_t)(op_bytes_read(o) + op_bytes_written(o));
  lease l;
  *outcome = (gpu_outcome){0};
  outcome->status = fleet_take(&l, (int)clamp64(bytes / BYTES_FOR_A_DEVICE, 1, GPU_MOST_DEVICES));
  if (outcome->status != GPU_OK)
    return;
  pool_begin(pool_threads_for(bytes, threads, l.count));
  outcome->status = prepare(&l, o, &outcome->plan);
  if (outcome->status == GPU_OK)
    execute(&l, outcome);
  pool_end();
  fleet_return(&l);
}
