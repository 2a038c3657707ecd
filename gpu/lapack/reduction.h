/* Householder reductions, on our own kernels. The vendors' let the squares of a tiny column
 * underflow, and then return vectors that are not orthogonal, for input as plain as a block of
 * ones.
 *
 * Each takes a full matrix whose largest entry is near 1, and leaves reflectors in it as LAPACK
 * does. None checks its result. */
#pragma once

#include "gpu/lapack/reflectors.h"

/* A diagonal and the diagonal beside it, as columns of n doubles. The second ends in a zero. */
typedef struct {
  view d, e;
} two_diagonals;

/* Scales a matrix by a power of two, so that its largest entry is near 1. Returns that entry as it
 * was, for MAP_RESTORE. */
view normalise(lapack_job *j, view a);

/* A = Q T Q^H for a Hermitian A. The reflectors leave the first row alone. */
two_diagonals tridiagonalise(lapack_job *j, view a, reflectors *q);

/* A = Q B P^H with B upper bidiagonal, for an A that is not wide. P leaves the first row alone. */
two_diagonals bidiagonalise(lapack_job *j, view a, reflectors *q, reflectors *p);

/* A P = Q R, in place. Unless the rule is PIVOT_NEVER, `table` is that of the pivoting kernels. */
void triangularise(lapack_job *j, view a, view tau, pivot_rule rule, view table);
