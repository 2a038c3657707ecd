/* Calling the provider from inside the shim, and hiding the shim's own work from the program. */
#pragma once

#include "core/host/dyncall.h"
#include "fallback/provider/binding.h"
#include "shim/decode/call.h"

/* The program's errno, floating-point flags and traps, and whether it may be cancelled. */
typedef struct {
  int error, cancel_state;
  arch_fp_state fp;
  int fp_flags; /* of fenv.h, which the GPU's arithmetic would have raised on the CPU */
} thread_state;

/* Saves the state, and turns traps and cancellation off. */
void state_hold(thread_state *state);
/* Puts it back, and raises the flags, which may trap. */
void state_restore(thread_state *state);

/* The program's own arguments. Hidden lengths are copied whether or not the caller gave them. */
dyncall_arguments forward_arguments(const call *c);

/* Makes the call that the program made, in the program's state, and holds the state that it leaves.
 */
void forward_call(const binding *b, const call *c, thread_state *state);
