/* Arithmetic on a job's matrices, in which the routines are written. A destination comes first, and
 * an operation on an empty matrix does nothing. */
#pragma once

#include "gpu/lapack/job.h"

/* Other views of a matrix. */

/* Rows [i, i + height) and columns [j, j + width) of a full matrix. */
static inline view part(view v, int64_t i, int64_t height, int64_t j, int64_t width) {
  return view_tile(v, i, height, j, width);
}
/* All from row i and column j on. */
static inline view from(view v, int64_t i, int64_t j) {
  return part(v, i, view_height(&v) - i, j, view_width(&v) - j);
}
static inline view columns(view v, int64_t j, int64_t width) {
  return part(v, 0, view_height(&v), j, width);
}
static inline view top_rows(view v, int64_t height) {
  return part(v, 0, height, 0, view_width(&v));
}
static inline view element(view vector, int64_t i) { return part(vector, i, 1, 0, 1); }

/* Not for a complex view that is transposed without conjugation. */
static inline view adjoint(view v) {
  return view_mirror(v, v.type == TYPE_C || v.type == TYPE_Z ? SHAPE_HERMITIAN : SHAPE_SYMMETRIC);
}
/* Not for a conjugated view. */
static inline view transposed(view v) { return view_mirror(v, SHAPE_SYMMETRIC); }

static inline view with_shape(view v, shape s, bool upper, bool unit) {
  v.shape = s;
  v.upper = upper != (v.trans != TRANS_N);
  v.unit = unit;
  return v;
}
static inline view whole(view v) { return with_shape(v, SHAPE_FULL, false, false); }
static inline view upper(view v) { return with_shape(v, SHAPE_TRIANGULAR, true, false); }
static inline view unit_lower(view v) { return with_shape(v, SHAPE_TRIANGULAR, false, true); }

/* The diagonal of a matrix that is not transposed, as a column. */
static inline view diagonal(view v) {
  v.cols = min64(v.rows, v.cols);
  v.rows = 1;
  v.ld++;
  v.trans = TRANS_N;
  return transposed(whole(v));
}

static inline element_type real_type(const lapack_job *j) {
  return precision_real_type(type_precision(j->type));
}

/* Elementwise, between any types. */

void map(lapack_job *j, map_mode mode, view c, double complex alpha, view a, view b, double beta);
void copy(lapack_job *j, view to, view source);
void set(lapack_job *j, view v, double off_diagonal, double on_diagonal);
/* A new, full matrix of the same type. */
view duplicate(lapack_job *j, view v);
/* Uploads an input as a full matrix that is not transposed and may be overwritten. A triangle gets
 * zeros beside it, and a symmetric or Hermitian matrix its other half. */
view full_input(lapack_job *j, const view *host);

/* The same, but a shaped matrix keeps its shape, and has nothing in its other triangle. */
view shaped_input(lapack_job *j, const view *host);

/* Names a number that the host has found as an output. */
void output_number(lapack_job *j, const view *host, double value);

/* For routines that take no batch: a matrix on the host, column after column, or nullptr after a
 * failure. */
double *read_doubles(lapack_job *j, view v);
double complex *read_numbers(lapack_job *j, view v);
/* A new column, from the host. */
view write_doubles(lapack_job *j, double *values, int64_t count);

/* Each column's reduction, as a column of doubles; and that of the whole matrix. */
view reduce_columns(lapack_job *j, reduce_mode mode, view v);
measure reduce(lapack_job *j, reduce_mode mode, view v);

/* The largest sum of a column's moduli. Takes no batch. */
double one_norm(lapack_job *j, view v);

/* Permutations. An order is a column whose i-th entry says which row comes i-th, from 0. */

/* The order that LAPACK's interchanges, given on the host, make of so many rows. An interchange
 * that is out of range fails with `if_invalid`. */
view row_order(lapack_job *j, view ipiv, int64_t rows, gpu_status if_invalid);
/* A new matrix P x, or P^T x. */
view permuted(lapack_job *j, view x, view order, bool is_inverse);

/* A new matrix with the rows in the reverse order. Not for a conjugated view. */
view reversed(lapack_job *j, view v);

/* Products and solves. */

/* c = alpha a b + beta c. a may be triangular, symmetric or Hermitian if c has at most two columns.
 */
void multiply(lapack_job *j, view c, double complex alpha, view a, view b, double complex beta);
view product(lapack_job *j, view a, view b);
/* `count` products c = a b, whose matrices lie `steps` elements apart, in the order a, b, c. */
void multiply_blocks(lapack_job *j, view c, view a, view b, int64_t count, const int64_t steps[3]);
/* A new matrix T x, where `bands` holds the diagonal of T, and in its first n - 1 rows the
 * diagonals below and above that. The one below may be empty. */
view tridiagonal_product(lapack_job *j, const view bands[3], view x);
/* x = t^-1 x, or x t^-1. The result is not checked. */
void substitute(lapack_job *j, view t, view x, bool from_right);

/* Whether the vendor has that routine. If not, the job has failed. */
bool vendor_has(lapack_job *j, factorisation routine);
/* One of the vendor's factorisations, in place. Returns its info, with any pivots below. */
view vendor_factor(lapack_job *j, factorisation routine, view a, view tau, view vectors);

/* Launching a kernel. */

void launch(lapack_job *j, const kernel_command *k);
/* The lanes for each of so many items, whose work is `length` long: enough to fill a GPU. */
int lanes_for(const lapack_job *j, int64_t items, int64_t length);
/* The same for a kernel that multiplies the rows of `a` by a vector; and its blocks. */
int lanes_for_rows(const lapack_job *j, view a);
int32_t blocks_for_rows(view a, int lanes);
