#include "shim/decode/level2.h"
#include "fallback/cpu/batch.h"
#include "shim/policy/offload.h"
#include "shim/policy/placement.h"
#include "shim/report/counters.h"
#include "shim/serve/fast_path.h"
#include "shim/serve/serve.h"

/* LAPACK's own level-2 calls are on matrices that it changes from one call to the next. */
static bool is_from_a_cpu_library(const visit *v) {
  return serve_forwarding || provider_holds(v->call.frame->words[ARCH_ARGUMENT_REGISTERS]);
}

bool serve_level2(visit *v) {
  binding *b = v->binding;
  level2_op o;
  if (!b->real || is_from_a_cpu_library(v) || !decode_level2(&v->call, &o))
    return false;
  call_record entry = {.routine = v->call.signature->routine,
                       .timer = counters_begin(),
                       .is_small = fast_path_is_small(b, &v->call),
                       .flops = level2_flops(&o),
                       .bytes = view_bytes(&o.a, 1) + level2_vector_bytes(&o)};
  placement where;
  cpu_is_inside = true;
  place_level2(&where, b->provider, &o, entry.is_small ? REASON_TOO_SMALL : REASON_NONE);
  if (where.reason == REASON_NONE) {
    offload_level2(b->provider, &o, &where.call);
    where.reason = (int)where.call.status;
  }
  if (where.reason == REASON_NONE)
    v->state.fp_flags |= where.call.fp_flags;
  else
    forward_call(b, &v->call, &v->state);
  placement_end(&where);
  if (where.decision.always_cpu)
    fast_path_extend(b, &v->call);
  counters_note_placement(&entry, &where);
  counters_add(&entry);
  return true;
}
