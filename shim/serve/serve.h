/* Serving a call, for each kind of routine. */
#pragma once

#include "shim/decode/forward.h"

/* One call in the shim, and all that must be undone if the program never lets it return. */
typedef struct {
  binding *binding;
  call call;
  thread_state state; /* the program's */
  argument fault;     /* the first bad argument of a level-3 call, which then touches nothing */
  void *allocated;    /* to be freed */
} visit;

/* Each returns false if the call is to be passed on as it is. */
bool serve_level2(visit *v);
bool serve_level3(visit *v);
bool serve_lapack(visit *v);
bool serve_copy(visit *v);

/* The LAPACK routine that this thread has passed on to a provider, or nullptr. */
extern thread_local const signature *serve_forwarding;

/* Says where a sizeable LAPACK call has just run. */
void serve_copy_note_lapack(bool on_gpu);
