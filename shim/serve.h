/* Serving a call, for each kind of routine. `state` is the program's, held by the caller. */
#pragma once

#include "shim/forward.h"

/* Returns the first bad argument, having touched nothing, or ARG_NONE with the call served. */
argument serve_level3(const binding *b, const call *c, thread_state *state);

/* These two return false if the call is to be passed on as it is. */
bool serve_lapack(const binding *b, const call *c, thread_state *state);
bool serve_copy(const binding *b, const call *c);

/* Says where a sizeable LAPACK call has just run. */
void serve_copy_note_lapack(bool on_gpu);
