/* Calling a problem's routine in some library. */
#pragma once

#include "core/host/dyncall.h"
#include "tools/problem/operands.h"

typedef struct {
  const operands *operands;
  void *function;
  batching batching; /* of that function, which is called in a loop if it takes no batch */
  bool fortran, is_64, extension;
  void **lists;
  dyncall_arguments arguments;
  int64_t cells[DYNCALL_WORDS];
  double scalars[2][2];
  int words, matrix_words[MATRICES];
} invocation;

/* Finds the routine through a dlsym handle, under the problem's interface if the library has that,
 * or else under another. With `loop`, a batch is a loop of single calls. False if there is none. */
bool invocation_prepare(invocation *v, void *library, const operands *x, bool loop);

/* Returns the status of a routine of offblas.h, or 0. */
int invocation_run(invocation *v);

void invocation_free(invocation *v);
