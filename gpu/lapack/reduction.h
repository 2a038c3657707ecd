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

/* A = Q R, in place. */
void triangularise(lapack_job *j, view a, view tau);

/* A new matrix T x or B x. */
view multiply_diagonals(lapack_job *j, two_diagonals t, bool is_symmetric, view x);
