/* Our loops, which stand in for NumPy's. Whatever they decline goes to NumPy's own. */
#pragma once

#include "shim/decode/signature.h"
#include "shim/numpy/gufunc.h"

typedef struct {
  const gufunc *gufunc;
  precision precision;
  const signature *reported_as;
  int sizes;               /* as gufunc_sizes counts them */
  loop_function *original; /* NumPy's */
} loop;

/* A new loop and the function that enters it, or nullptr if there are too many. */
loop *loop_make(const gufunc *g, precision p, loop_function **entry);

/* Names NumPy's extension module for linear algebra, whose BLAS is the one to compare with. */
void loops_set_module(const char *path);
