/* Serving a call, for each kind of routine. */
#pragma once

#include "shim/decode/forward.h"
#include "shim/policy/placement.h"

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

/* For a routine that is only passed on, and timed. Its result is left in the frame. */
bool serve_other(const binding *b, frame *f);

/* Runs `serve` with the program's state held and under a guard, and returns its result. */
bool visit_run(visit *v, bool (*serve)(visit *));

/* Returns whether the op is done: by the GPU, or by the CPU from where the GPU left off. */
bool serve_try_blas(visit *v, const provider *p, const blas_op *o, placement *where);

/* The LAPACK routine that this thread has passed on to a provider, or nullptr. */
extern thread_local const signature *serve_forwarding;
