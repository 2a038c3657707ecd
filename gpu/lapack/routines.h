/* What one family of routines takes from another. */
#pragma once

#include "gpu/lapack/reflectors.h"

/* The vendors index a matrix with 32 bits. Eigenproblems and the SVD hold several at once. */
enum { VENDOR_MOST_ELEMENTS = INT32_MAX, SPECTRAL_MOST_ELEMENTS = 1 << 29 };

/* The longer and the shorter side of an op's first matrix. */
static inline double longer_side(const lapack_op *op) {
  return (double)max64(op->in.a.rows, op->in.a.cols);
}
static inline double shorter_side(const lapack_op *op) {
  return (double)min64(op->in.a.rows, op->in.a.cols);
}

/* Those of geqrf; an LU takes half as many. */
static inline double householder_flops(double longer, double shorter) {
  return 2 * shorter * shorter * (longer - shorter / 3);
}

/* Uploads an op's first matrix, which is a triangle that must not be singular. */
view given_triangle(lapack_job *j, const lapack_op *op);

/* Factors a Hermitian matrix in place, checked, and returns L, where A = L L^H. */
view cholesky(lapack_job *j, view a);

/* Factors a full matrix in place as geqrf does, checked, and returns Q. */
reflectors qr_factor(lapack_job *j, view a, view tau);
