#include "shim/decode/forward.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <pthread.h>

void state_hold(thread_state *state) {
  state->error = errno;
  state->fp = arch_fp_get();
  state->fp_flags = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state->cancel_state);
  if (state->fp != arch_fp_without_traps(state->fp))
    arch_fp_set(arch_fp_without_traps(state->fp));
}

/* By real arithmetic: feraiseexcept would raise an overflow in the x87 unit, where a BLAS does not.
 */
static void raise_flags(int flags) {
  volatile double zero = 0, largest = DBL_MAX, result;
  if (flags & FE_OVERFLOW)
    result = largest * largest;
  if (flags & FE_DIVBYZERO)
    result = largest / zero;
  if (flags & FE_INVALID)
    result = zero / zero; /* NOLINT(misc-redundant-expression) */
  (void)&result;
}

void state_restore(thread_state *state) {
  errno = state->error;
  if (arch_fp_get() != state->fp)
    arch_fp_set(state->fp);
  pthread_setcancelstate(state->cancel_state, nullptr);
  if (state->fp_flags)
    raise_flags(state->fp_flags);
}

[[gnu::no_sanitize("address")]] dyncall_arguments forward_arguments(const call *c) {
  const volatile uint64_t *words = c->frame->words;
  dyncall_arguments arguments = {
      .floats = {c->frame->vectors[0].f64[0], c->frame->vectors[1].f64[0]}};
  for (int i = 0; i < c->signature->words; i++)
    arguments.words[i] = words[ARCH_SLOT(i)];
  return arguments;
}

void forward_call(const binding *b, const call *c, thread_state *state) {
  const dyncall_arguments arguments = forward_arguments(c);
  state_restore(state);
  dyncall(b->real, &arguments);
  state_hold(state);
}
