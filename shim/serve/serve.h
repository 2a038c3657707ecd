/* Serving a call, for each kind of routine. `state` is the program's, held by the caller. */
#pragma once

#include "shim/decode/forward.h"

/* Each returns false if the call is to be passed on as it is. With a bad argument, the first of
 * which is put in `fault`, a level-3 call touches nothing. */
bool serve_level3(binding *b, const call *c, thread_state *state, argument *fault);
bool serve_lapack(const binding *b, const call *c, thread_state *state);
bool serve_copy(const binding *b, const call *c);

/* Says where a sizeable LAPACK call has just run. */
void serve_copy_note_lapack(bool on_gpu);
