/* One LAPACK task, on a device and in memory that are taken for it. */
#include "gpu/client/channel_pool.h"
#include "gpu/lapack/routines.h"

#include <stdlib.h>

static void attempt(work *w, station *s, int64_t bytes) {
  const task *h = w->host;
  const double moved =
      view_bytes(&h->a, 1) + view_bytes(&h->b, 1) + view_bytes(&h->u, 1) + view_bytes(&h->vt, 1);
  device *d = w->device;
  w->call.budget = fleet_budget(d);
  if (bytes > max64(w->call.budget, d->arena.bytes))
    device_fail(d, GPU_NO_MEMORY, 0, "allocate");
  if (d->status != GPU_OK || !device_reserve(d, &d->arena, bytes, bytes))
    return;
  w->resident = (resident){.device = d, .staging = &s->executor.staging, .precision = h->precision};
  staging_begin(w->resident.staging, d, moved, moved, 0, fleet_pinned_share());
  recipe_lay_out(w);
  recipe_run(w);
  resident_commit(&w->resident);
}

/* The vendors index matrices, and workspaces of several times their size, with 32 bits. */
static bool fits_integers(const task *t) {
  const view *views[] = {&t->a, &t->b, &t->u, &t->vt};
  for (int i = 0; i < 4; i++)
    if ((double)(views[i]->rows + 16) * (double)views[i]->cols >
        (t->kind >= TASK_SYEV ? 0x1p29 : INT32_MAX))
      return false;
  return true;
}

gpu_status gpu_solve(const task *t, int threads, int64_t *link_bytes) {
  lease l;
  gpu_status status = fits_integers(t) ? fleet_take(&l, 1) : GPU_UNSUITED;
  if (status != GPU_OK)
    return status;
  station *s = l.stations[0];
  device *d = &s->device;
  work w = {.host = t, .device = d, .scratch = calloc((size_t)max64(t->a.rows, t->a.cols), 16)};
  recipe_lay_out(&w);
  const int64_t bytes = w.resident.used;
  if (device_fail(d, w.scratch ? GPU_OK : GPU_NO_MEMORY, 0, "calloc") && device_enter(d)) {
    pool_begin(pool_threads_for(bytes, threads, 1));
    if (solver_prepare(d, t->kind))
      attempt(&w, s, bytes);
    if (d->status == GPU_NO_MEMORY && d->arena.bytes > bytes && device_synchronize(d)) {
      d->status = GPU_OK; /* an arena left by a larger call may have taken the workspace's room */
      device_release(d);
      attempt(&w, s, bytes);
    }
    if (w.resident.staging)
      *link_bytes += w.resident.staging->bytes_up + w.resident.staging->bytes_down;
    pool_end();
    device_leave(d);
  }
  free(w.scratch);
  status = d->status;
  fleet_return(&l);
  return status;
}

void gpu_look_for_solver(void) {
  lease l;
  if (fleet_take(&l, 1) != GPU_OK)
    return;
  device *d = &l.stations[0]->device;
  if (device_enter(d)) {
    solver_prepare(d, TASK_GETRF);
    device_leave(d);
  }
  fleet_return(&l);
}
