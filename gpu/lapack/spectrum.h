/* The spectrum of a tridiagonal or a bidiagonal matrix whose norm is near 1. Values are columns of
 * doubles, and vectors are real, in the op's precision. None of these checks its result. */
#pragma once

#include "gpu/lapack/reduction.h"

/* Eigenvalues, rising, and eigenvectors unless `z` is nullptr. */
view tridiagonal_eigen(lapack_job *j, two_diagonals t, view *z);

/* Singular values, falling, each to nearly full relative accuracy. */
view bidiagonal_values(lapack_job *j, two_diagonals b);

/* B = U S V^T. The singular values are accurate relative to the largest. All three are in rising
 * order, which MAP_REVERSE turns into LAPACK's. */
view bidiagonal_svd(lapack_job *j, two_diagonals b, view *u, view *v);
