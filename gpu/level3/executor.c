#include "gpu/level3/executor.h"

#include <string.h>

executor *executor_begin(device_memory *m, const plan *p) {
  executor *e = channel_scratch(m->channel, sizeof *e);
  if (!e || !tile_cache_begin(&e->tiles, p, m->channel))
    return nullptr;
  e->memory = m;
  e->plan = *p;
  e->plan.op = plan_device_part(p->op);
  e->host_beta = e->plan.op.beta == 0 ? creal(p->op.beta) : 0;
  e->cursor = (plan_cursor){};
  e->has_next = plan_next(&e->plan, &e->cursor, &e->next);
  memset((void *)e->operands, 0, sizeof e->operands);
  memset(e->awaited, 0, sizeof e->awaited);
  e->placed = e->launched = e->fetched = e->retired = e->uploaded = 0;
  const blocks b = p->block;
  staging_begin(&m->staging, m->channel, op_bytes_read(&e->plan.op), op_bytes_written(&p->op),
                pack_bound(b.m * b.n * b.batch * p->op.c.size));
  return channel_is_ok(m->channel) ? e : nullptr;
}

static placed_step *step_at(executor *e, int64_t number) {
  return &e->window[number % EXECUTOR_WINDOW];
}

/* Whether the device has finished with the first `steps` steps, and their outputs have left it. */
static bool has_retired(executor *e, int64_t steps) {
  for (; e->retired < steps; e->retired++) {
    const placed_step *s = step_at(e, e->retired);
    if (e->retired == e->fetched || s->outputs > staging_arrived(&e->memory->staging) ||
        !(s->last || channel_completed(e->memory->channel, s->stream, s->computed)))
      return false;
  }
  return true;
}

/* Puts a host tile on the device. nullptr if it has to wait for a slot, or for its own earlier
 * result. */
static slot *place_tile(executor *e, role r, const view *tile) {
  const step *s = &e->next;
  const bool solving = e->plan.op.kind == OP_SOLVE, is_input = r != ROLE_C;
  slot *found = is_input ? tile_cache_find(&e->tiles, tile, s->op.batch) : nullptr;
  if (!found) {
    const role pool = e->plan.pool_of[r];
    const bool was_output = solving && is_input && pool == e->plan.pool_of[ROLE_C];
    found = tile_cache_vacancy(&e->tiles, pool);
    if (!staging_can_upload(&e->memory->staging) || !has_retired(e, found->last_step) ||
        (was_output && staging_committed(&e->memory->staging) < s->output))
      return nullptr;
    tile_cache_assign(&e->tiles, pool, tile, s->op.batch, is_input || solving);
    operand_release(e->memory, &found->operand);
    const bool is_read = s->op.beta != 0 || solving;
    const operand_access access = was_output ? ACCESS_READ_AGAIN
                                  : is_input ? ACCESS_BORROW
                                  : is_read  ? ACCESS_READ
                                             : ACCESS_WRITE;
    if (!operand_acquire(e->memory, &found->operand, tile, s->op.batch, access,
                         e->plan.pools[pool].slot_bytes))
      return nullptr;
    e->uploaded = max64(e->uploaded, found->operand.uploaded);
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
  placed->result = e->operands[ROLE_C]->operand;
  placed->result.layout.beta = e->host_beta;
  for (role r = 0; r < ROLES; r++) {
    slot *used = e->operands[r];
    *views[r] = operand_view(&used->operand, views[r]);
    used->last_step = e->placed;
    used->held = r == ROLE_C && !s->last;
    e->operands[r] = used->held ? used : nullptr;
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
  channel *c = e->memory->channel;
  placed_step *s = step_at(e, e->launched);
  if (e->launched == e->placed || s->uploaded > c->recorded[STREAM_UP])
    return false;
  if (s->uploaded > e->awaited[s->stream])
    channel_await(c, s->stream, STREAM_UP, s->uploaded);
  e->awaited[s->stream] = s->uploaded;
  channel_run_blas(c, s->stream, &s->op);
  s->computed = channel_record(c, s->stream);
  e->launched++;
  return true;
}

static bool fetch_output(executor *e) {
  placed_step *s = step_at(e, e->fetched);
  if (e->fetched == e->launched ||
      (s->last && !operand_commit(e->memory, &s->result, true, s->stream, s->computed)))
    return false;
  e->fetched++;
  return true;
}

bool executor_advance(executor *e) {
  bool moved = false;
  while (channel_is_ok(e->memory->channel) && place_step(e))
    moved = true;
  moved |= staging_advance(&e->memory->staging);
  moved |= launch_step(e);
  while (fetch_output(e))
    moved = true;
  return moved;
}

bool executor_is_over(const executor *e) {
  return !channel_is_ok(e->memory->channel) ||
         (!e->has_next && staging_committed(&e->memory->staging) == e->cursor.outputs);
}

int64_t executor_end(executor *e) {
  staging_end(&e->memory->staging);
  return staging_committed(&e->memory->staging);
}
