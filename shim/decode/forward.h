/* Calling the provider from inside the shim, and hiding the shim's own arithmetic
 * from the program. */
#pragma once

#include "core/host/dyncall.h"
#include "fallback/provider/binding.h"
#include "shim/decode/call.h"

#include <errno.h>
#include <xmmintrin.h>

/* errno, and the floating-point flags and traps. */
typedef struct {
  int error;
  unsigned control;
} thread_state;

static inline thread_state state_hold(void) {
  const thread_state state = {errno, _mm_getcsr()};
  if (~state.control & _MM_MASK_MASK)
    _mm_setcsr(state.control | _MM_MASK_MASK);
  return state;
}

static inline void state_restore(thread_state state) {
  errno = state.error;
  if (_mm_getcsr() != state.control)
    _mm_setcsr(state.control);
}

/* The program's own arguments. Hidden lengths are copied whether or not the caller gave them. */
dyncall_arguments forward_arguments(const call *c);

/* Makes the call that the program made, in the program's state, and holds the state
 * that it leaves. */
void forward_call(const binding *b, const call *c, thread_state *state);
