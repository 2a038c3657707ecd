#include "shim/decode/level3.h"
#include "fallback/cpu/batch.h"
#include "shim/policy/offload.h"
#include "shim/policy/placement.h"
#include "shim/policy/thread_limits.h"
#include "shim/report/call_log.h"
#include "shim/report/counters.h"
#include "shim/serve/fast_path.h"
#include "shim/serve/serve.h"
#include "shim/settings/settings.h"

#include <stdlib.h>

[[gnu::noinline]] bool serve_try_blas(visit *v, const provider *p, const blas_op *o,
                                      placement *where) {
  plan_progress progress;
  offload_blas(p, o, &where->call, &progress);
  where->reason = (int)where->call.status;
  bool has_begun = false;
  for (int share = 0; share < progress.plan.shares; share++)
    has_begun |= progress.committed[share] > 0;
  v->state.fp_flags |= has_begun ? where->call.fp_flags : 0;
  if (has_begun && where->reason != REASON_NONE) {
    state_restore(&v->state);
    cpu_finish(p, &progress);
    state_hold(&v->state);
  }
  return has_begun;
}

static void add_to_record(call_record *entry, const blas_op *o, const placement *where) {
  counters_note_placement(entry, where);
  entry->flops += op_flops(o);
  entry->bytes += op_is_trivial(o) ? 0 : op_bytes_read(o) + op_bytes_written(o);
}

static void run_on_cpu(visit *v, const blas_op *ops, int64_t count) {
  const provider *p = v->binding->provider;
  const int threads = count > 1 || ops->batch > 1 ? threads_allowed(p) : 1;
  state_restore(&v->state);
  cpu_run(p, ops, count, threads);
  state_hold(&v->state);
}

/* Serves valid ops. What stays on the CPU goes to the very function that was called, if all does.
 */
static void serve_ops(visit *v, blas_op *ops, int64_t count, bool is_whole_call) {
  binding *b = v->binding;
  call_record entry = {.routine = v->call.signature->routine,
                       .timer = counters_begin(),
                       .reason = REASON_TRIVIAL,
                       .is_small = fast_path_is_small(b, &v->call)};
  int64_t left = 0;
  placement where = {};
  cpu_is_inside = true;
  for (const blas_op *o = ops; o < ops + count; o++) {
    if (settings.log.on)
      log_op(v->call.signature, o);
    place_blas(&where, b->provider, o, entry.is_small ? REASON_TOO_SMALL : REASON_NONE);
    const bool is_done = where.reason == REASON_NONE && serve_try_blas(v, b->provider, o, &where);
    add_to_record(&entry, o, &where);
    if (is_done)
      placement_end(&where);
    else if (left++ != o - ops)
      ops[left - 1] = *o;
  }
  if (b->real && is_whole_call && left == count)
    forward_call(b, &v->call, &v->state);
  else if (left)
    run_on_cpu(v, ops, left);
  if (left && count == 1)
    placement_end(&where);
  if (where.decision.always_cpu)
    fast_path_extend(b, &v->call);
  counters_add(&entry);
}

bool serve_level3(visit *v) {
  const int64_t count = decode_count(&v->call);
  blas_op one, *ops = count > 1 ? v->allocated = calloc((size_t)count, sizeof(blas_op)) : &one;
  call reading = v->call;
  v->fault = count < 0 ? ARG_GROUP_COUNT : ARG_NONE;
  for (int64_t i = 0; i < count && !v->fault; i++)
    v->fault = decode_next(&reading, ops ? &ops[i] : &one);
  if (!v->fault && ops)
    serve_ops(v, ops, count, true);
  /* Out of memory: a group at a time. */
  for (reading = v->call; !v->fault && !ops && reading.group < count;) {
    decode_next(&reading, &one);
    serve_ops(v, &one, 1, false);
  }
  return true;
}
