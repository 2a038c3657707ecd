#include "gpu/level3/executor.h"
#include "gpu/backend/dispatch.h"

#include <string.h>

void executor_begin(executor *e, device *d, const plan *p, int64_t most_pinned) {
  e->device = d;
  e->plan = *p;
  e->plan.op = plan_device_part(p->op);
  e->host_beta = e->plan.op.beta == 0 ? creal(p->op.beta) : 0;
  e->cursor = (plan_cursor){0};
  e->has_next = plan_next(&e->plan, &e->cursor, &e->next);
  memset((void *)e->operands, 0, sizeof e->operands);
  memset(e->awaited, 0, sizeof e->awaited);
  e->placed = e->launched = e->fetched = e->retired = e->uploaded = 0;
  const blocks b = p->block;
  staging_begin(&e->staging, d, op_bytes_read(&e->plan.op), op_bytes_written(&p->op),
                pack_bound(b.m * b.n * b.batch * p->op.c.size), most_pinned);
  if (!tile_cache_begin(&e->tiles, p, d->arena.base))
    device_fail(d, GPU_NO_MEMORY, 0, "calloc");
}

static placed_step *step_at(executor *e, int64_t number) {
  return &e->window[number % EXECUTOR_WINDOW];
}

/* Whether the device has finished with the first `steps` steps, and their outputs have left it. */
static bool has_retired(executor *e, int64_t steps) {
  for (; e->retired < steps; e->retired++) {
    const placed_step *s = step_at(e, e->retired);
    if (e->retired == e->fetched || s->outputs > staging_arrived(&e->staging) ||
        !(s->last || device_completed(e->device, s->stream, s->computed)))
      return false;
  }
  return true;
}

/* "This host tile, on the device." NULL if it has to wait for a slot, or for its own earlier
 * result. */
static slot *place_tile(executor *e, role r, const view *tile) {
  const step *s = &e->next;
  const bool solving = e->plan.op.kind == OP_SOLVE, is_input = r != ROLE_C;
  slot *found = is_input ? tile_cache_find(&e->tiles, tile, s->op.batch) : NULL;
  if (!found) {
    const role pool = e->plan.pool_of[r];
    const bool was_output = solving && is_input && pool == e->plan.pool_of[ROLE_C];
    found = tile_cache_vacancy(&e->tiles, pool);
    if (!staging_can_upload(&e->staging, 1) || !has_retired(e, found->last_step) ||
        (was_output && staging_committed(&e->staging) < s->output))
      return NULL;
    tile_cache_assign(&e->tiles, pool, tile, s->op.batch, is_input || solving);
    if (is_input || s->op.beta != 0 || solving)
      e->uploaded = staging_upload(&e->staging, &found->packed_tile, found->address);
  }
  found->held = true;
  return found;
}

static bool place_step(executor *e) {
  if (!e->has_next || !has_retired(e, e->placed + 1 - EXECUTOR_WINDOW))
    return false;
  const step *s = &e->next;
  blas_op o = s->op;
  view *views[ROLES] = {&o.a, &o.b, &o.c};
  for (role r = ROLES; r-- > 0;) {
    const bool is_c = o.kind == OP_SOLVE && r != ROLE_C && views[r]->shape == SHAPE_FULL;
    if (!e->operands[r])
      e->operands[r] = is_c ? e->operands[ROLE_C] : place_tile(e, r, views[r]);
    if (!e->operands[r])
      return false;
  }

  placed_step *placed = step_at(e, e->placed++);
  placed->result = e->operands[ROLE_C]->packed_tile;
  placed->result.beta = e->host_beta;
  placed->result.doubles = precision_is_double(o.precision);
  for (role r = 0; r < ROLES; r++) {
    slot *operand = e->operands[r];
    *views[r] = pack_view(&operand->packed_tile, views[r], operand->address);
    operand->last_step = e->placed;
    operand->held = r == ROLE_C && !s->last;
    e->operands[r] = operand->held ? operand : NULL;
  }
  placed->op = o;
  placed->uploaded = e->uploaded;
  placed->outputs = s->output + s->last;
  placed->stream = STREAM_COMPUTE + s->chain % COMPUTE_STREAMS;
  placed->last = s->last;
  e->has_next = plan_next(&e->plan, &e->cursor, &e->next);
  return true;
}

static bool launch_step(executor *e) {
  device *d = e->device;
  placed_step *s = step_at(e, e->launched);
  if (e->launched == e->placed || s->uploaded > d->streams[STREAM_UP].recorded ||
      d->status != GPU_OK)
    return false;
  if (s->uploaded > e->awaited[s->stream])
    device_await(d, s->stream, STREAM_UP, s->uploaded);
  e->awaited[s->stream] = s->uploaded;
  dispatch_run(d, s->stream, &s->op);
  s->computed = device_record(d, s->stream);
  e->launched++;
  return true;
}

static bool fetch_output(executor *e) {
  const placed_step *s = step_at(e, e->fetched);
  if (e->fetched == e->launched || e->device->status != GPU_OK ||
      (s->last && !staging_download(&e->staging, &s->result, s->op.c.data, 0, s->result.bytes,
                                    s->stream, s->computed)))
    return false;
  e->fetched++;
  return true;
}

bool executor_advance(executor *e) {
  bool moved = false;
  while (place_step(e))
    moved = true;
  moved |= staging_advance(&e->staging);
  moved |= launch_step(e);
  while (fetch_output(e))
    moved = true;
  return moved;
}

bool executor_is_over(const executor *e) {
  return e->device->status != GPU_OK ||
         (!e->has_next && staging_committed(&e->staging) == e->cursor.outputs);
}

int64_t executor_end(executor *e) {
  staging_end(&e->staging);
  tile_cache_end(&e->tiles);
  return staging_committed(&e->staging);
}
