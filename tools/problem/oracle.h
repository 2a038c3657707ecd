/* The oracle: one call, under the strictest conditions that the BLAS allows. */
#pragma once

#include "tools/problem/problem.h"

typedef struct {
  void *library;     /* OffBLAS, as a dlsym handle */
  bool must_offload; /* every call that has something to multiply */
  int repeats;       /* further runs, which must give the same bits */
  double worst;      /* error so far, as a share of what is allowed */
} oracle;

/* Returns nullptr, or what was wrong. */
const char *oracle_check(oracle *o, const problem *p, uint64_t seed);
