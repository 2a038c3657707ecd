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

/* The factors can be fetched during a solve that is long enough to repay judging them first. */
static inline void settle_before_solving(lapack_job *j, view b) {
  if (j->output_count && b.rows * b.cols > 1 << 18)
    job_settle(j);
}

/* As vendor_factor, for getrf or potrf, but fast for a batch too. There, info is always 0. */
view factor_each(lapack_job *j, factorisation routine, view a);

/* Uploads an op's first matrix, which is a triangle that must not be singular. */
view given_triangle(lapack_job *j, const lapack_op *op);

/* Factors a Hermitian matrix in place, checked, and returns L, where A = L L^H. Meanwhile it
 * uploads the input `beside`, unless that is empty. */
view cholesky(lapack_job *j, view a, const view *beside, view *uploaded);

/* How to factor A P = Q R, and what else comes of it. */
typedef struct {
  pivot_rule rule;
  double tolerance; /* for PIVOT_IS_LIMITED */
  int64_t block;    /* the width of Q's blocks, or 0 for any */
  view tau, table;  /* the second is that of the pivoting kernels */
} qr_details;

/* Factor a full matrix in place as geqrf or geqp3 does, checked, and return Q. */
reflectors qr_factor(lapack_job *j, view a);
reflectors qr_factor_with(lapack_job *j, view a, qr_details *details);

/* The order of the columns of A P. */
static inline view column_order(const qr_details *details) {
  return columns(details->table, COLUMN_SOURCE, 1);
}

/* Names that order, from 1, as the op's output. */
void output_column_order(lapack_job *j, const qr_details *details);

/* Returns the singular values of a normalised matrix that is not wide, checked, and frees it. With
 * `u_cols` above 0, also the vectors. */
view svd_by_bidiagonal(lapack_job *j, view a, int64_t u_cols, view *u, view *v);

/* P A P^T = L D L^H or L D L^T, from sytrf or hetrf. */
typedef struct {
  view l, order;
  view d[3], d_inverse[3]; /* as tridiagonal_product takes them */
  shape symmetry;
} ldl_factors;

/* Uploads the factors that are an op's input. */
ldl_factors given_ldl(lapack_job *j, const lapack_op *op);

/* Solves t y = x in place, with or without a check. */
typedef void triangular_solver(lapack_job *j, view t, view x);

/* A new matrix A^-1 b. */
view ldl_solve(lapack_job *j, const ldl_factors *f, view b, triangular_solver *solve);
