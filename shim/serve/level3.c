#include "shim/decode/level3.h"
#include "core/host/clock.h"
#include "fallback/cpu/batch.h"
#include "fallback/cpu/openblas_threads.h"
#include "shim/policy/small_call_memo.h"
#include "shim/policy/thread_limits.h"
#include "shim/report/call_log.h"
#include "shim/report/counters.h"
#include "shim/serve/fast_path.h"
#include "shim/serve/serve.h"
#include "shim/settings/settings.h"

#include <stdlib.h>

/* Gives the op to the GPU if it should have it. Returns whether the op is done. */
static bool try_gpu(const provider *p, const blas_op *o, decision d, call_record *entry) {
  gpu_outcome outcome = {.status = GPU_OK};
  if (d.reason == REASON_NONE)
    borrow_run_gpu(p, o, d.threads, &outcome);
  decision_end(&d);
  const bool done = d.reason == REASON_NONE && outcome.status == GPU_OK;
  bool begun = false;
  for (int share = 0; share < outcome.plan.shares; share++)
    begun |= outcome.committed[share] > 0;
  if (begun && !done)
    cpu_finish(p, &outcome);
  if (!op_is_trivial(o) || entry->reason == REASON_TRIVIAL)
    entry->reason = d.reason ? d.reason : (int)outcome.status;
  entry->on_gpu |= done;
  entry->flops += op_flops(o);
  entry->bytes += op_is_trivial(o) ? 0 : op_bytes_read(o) + op_bytes_written(o);
  entry->link_bytes += outcome.bytes_up + outcome.bytes_down;
  entry->cpu_seconds += d.cpu_seconds;
  return done || begun;
}

/* Serves valid ops. What stays on the CPU goes to the very function that was called,
 * if all does. Returns the decision on the last op. */
static decision serve_ops(const binding *b, const call *c, blas_op *ops, int64_t count,
                          bool whole_call, bool is_small, thread_state *state) {
  const int64_t began = settings.keeps_figures ? clock_nanoseconds() : 0;
  call_record entry = {.routine = c->signature->routine, .reason = REASON_TRIVIAL};
  int64_t left = 0;
  decision d = {0};
  cpu_is_inside = true;
  for (const blas_op *o = ops; o < ops + count; o++) {
    if (settings.log.on)
      log_op(c->signature, o);
    d = is_small && !op_is_trivial(o) ? (decision){.reason = REASON_TOO_SMALL}
                                      : decision_for_op(b->provider, o);
    if (!try_gpu(b->provider, o, d, &entry) && left++ != o - ops)
      ops[left - 1] = *o;
  }
  if (b->real && whole_call && left == count)
    forward_call(b, c, state);
  else if (left)
    cpu_run(b->provider, ops, left, left > 1 || ops->batch > 1 ? threads_allowed(b->provider) : 1);
  cpu_is_inside = false;
  entry.nanoseconds = settings.keeps_figures ? clock_nanoseconds() - began : 0;
  counters_add(&entry);
  return d;
}

bool serve_level3(binding *b, const call *c, thread_state *state, argument *fault) {
  verdict *last = verdict_for(b, c);
  const bool is_small = verdict_use(last);
  if (is_small && !settings.keeps_figures && !settings.log.on)
    return false;
  const int64_t count = decode_count(c);
  blas_op one, *ops = count > 1 ? calloc((size_t)count, sizeof(blas_op)) : &one;
  argument bad = count < 0 ? ARG_GROUP_COUNT : ARG_NONE;
  call reading = *c;
  for (int64_t i = 0; i < count && !bad; i++)
    bad = decode_next(&reading, ops ? &ops[i] : &one);
  const decision d =
      !bad && ops ? serve_ops(b, c, ops, count, true, is_small, state) : (decision){0};
  if (last && !is_small && d.reason == REASON_TOO_SMALL)
    verdict_renew(last);
  if (last && d.always_cpu)
    fast_path_extend(b, c);
  /* Out of memory: a group at a time. */
  for (reading = *c; !bad && !ops && reading.group < count;) {
    decode_next(&reading, &one);
    serve_ops(b, c, &one, 1, false, false, state);
  }
  if (ops != &one)
    free(ops);
  *fault = bad;
  return true;
}
