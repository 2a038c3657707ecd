#include "shim/decode/lapack.h"
#include "fallback/cpu/batch.h"
#include "shim/policy/offload.h"
#include "shim/policy/placement.h"
#include "shim/report/counters.h"
#include "shim/serve/fast_path.h"
#include "shim/serve/serve.h"

static const argument lengths[] = {ARG_LWORK, ARG_LRWORK, ARG_LIWORK};

/* Has the provider put the best lengths in the workspaces' first elements, where a caller expects
 * them afterwards. Returns that of `work`. */
static double query_workspace(const binding *b, const call *c) {
  if (!call_has(c, ARG_LWORK))
    return 0;
  const int64_t query = -1;
  dyncall_arguments arguments = forward_arguments(c);
  for (int i = 0; i < COUNT_OF(lengths); i++)
    if (call_has(c, lengths[i]))
      arguments.words[c->signature->position[lengths[i]] - 1] = (uintptr_t)&query;
  dyncall(b->real, &arguments);
  const void *best = (const void *)call_word(c, ARG_WORK);
  return precision_is_double(c->signature->precision) ? *(const double *)best
                                                      : *(const float *)best;
}

static bool has_workspace(const binding *b, const lapack_call *l) {
  const int64_t least[] = {l->least_lwork, l->least_lrwork, l->least_liwork};
  for (int i = 0; i < COUNT_OF(lengths); i++)
    if (call_has(l->call, lengths[i]) && call_integer(l->call, lengths[i]) < least[i])
      return l->takes_best_lwork &&
             (double)call_integer(l->call, ARG_LWORK) >= query_workspace(b, l->call);
  return true;
}

static void try_gpu(const binding *b, const lapack_call *l, placement *where) {
  query_workspace(b, l->call);
  offload_lapack(b->provider, &l->op, &where->call);
  where->reason = (int)where->call.status;
  if (where->reason != REASON_NONE)
    return;
  if (call_has(l->call, ARG_INFO))
    write_integer(l, ARG_INFO, 0, 0);
  if (l->finish)
    l->finish(l);
}

bool serve_lapack(visit *v) {
  const binding *b = v->binding;
  const signature *s = v->call.signature;
  lapack_call l;
  /* MKL's dispatcher passes a call on to the same routine in another library. */
  if (!b->real || (serve_forwarding && serve_forwarding->routine == s->routine))
    return false;
  decode_lapack(&l, &v->call, b->provider);
  if (!l.is_work)
    return false;
  call_record entry = {.routine = s->routine,
                       .timer = counters_begin(),
                       .is_small = fast_path_is_small(b, &v->call),
                       .flops = lapack_flops(&l.op),
                       .bytes = lapack_traffic(&l.op)};
  placement where;
  cpu_is_inside = true;
  place_lapack(&where, b->provider, &l.op,
               entry.is_small         ? REASON_TOO_SMALL
               : has_workspace(b, &l) ? (l.has_untaken_options ? REASON_OPTIONS : REASON_NONE)
                                      : REASON_WORKSPACE);
  if (where.reason == REASON_NONE)
    try_gpu(b, &l, &where);
  counters_note_placement(&entry, &where);
  if (!entry.on_gpu) {
    cpu_is_inside = placement_is_wholly_for_cpu(&where);
    serve_forwarding = s;
    forward_call(b, &v->call, &v->state);
    cpu_is_inside = true;
  }
  placement_end(&where);
  counters_add(&entry);
  return true;
}
