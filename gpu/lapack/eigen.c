/* Hermitian eigenproblems and pencils: syev and sygv, whatever their driver. */
#include "gpu/lapack/routines.h"
#include "gpu/lapack/spectrum.h"

#include <math.h>

/* Q x, where Q leaves the first row alone. */
static void transform(lapack_job *j, const reflectors *q, view x) {
  apply_reflectors(j, q, false, from(x, 1, 0));
}

/* A Q x = Q T x, and Q^H Q x = x */
static void require_similar(lapack_job *j, view a, const reflectors *q, two_diagonals t,
                            measure size) {
  const view x = probe(j, a.rows), turned = clone(j, x),
             expected = multiply_diagonals(j, t, true, x);
  const double bound = rounding_bound(j, a.rows);
  transform(j, q, turned);
  transform(j, q, expected);
  require_close(j, product(j, a, turned), expected, bound, size, MEASURE_ONE);
  apply_reflectors(j, q, true, from(turned, 1, 0));
  require_close(j, turned, x, bound, MEASURE_ONE, MEASURE_ONE);
}

/* A Z x = Z W x, and Z^H Z = I */
static void require_eigenvectors(lapack_job *j, view a, view w, view z, measure size) {
  const view x = probe(j, z.cols), left = product(j, a, product(j, z, x));
  map(j, MAP_MULTIPLY, x, 1, x, w, 0);
  require_close(j, left, product(j, z, x), rounding_bound(j, a.rows), size, MEASURE_ONE);
  require_orthonormal(j, z);
}

/* The eigenvalues rise, and have the matrix's trace and Frobenius norm. Returns the largest. */
static measure require_spectrum(lapack_job *j, view a, view w) {
  const measure size = reduce(j, REDUCE_MAX, w);
  const double bound = rounding_bound(j, a.rows);
  job_require(j, (condition){reduce(j, REDUCE_DESCENTS, w), MEASURE_ZERO, 0, MEASURE_ONE,
                             MEASURE_ONE, GPU_WRONG});
  job_require(j, (condition){reduce(j, REDUCE_SUM, w), reduce(j, REDUCE_SUM, diagonal(a)),
                             2 * bound, size, MEASURE_ONE, GPU_WRONG});
  job_require(j, (condition){reduce(j, REDUCE_NORM, w), reduce(j, REDUCE_NORM, a), bound, size,
                             MEASURE_ONE, GPU_WRONG});
  return size;
}

/* Returns the eigenvalues of a full Hermitian matrix, which it frees, and the eigenvectors unless
 * `z` is NULL. A = Q T Q^H, and T = Y W Y^T, so Z = Q Y. */
static view eigen(lapack_job *j, view a, view *z) {
  reflectors q;
  view y;
  const view scale = normalise(j, a), reduced = clone(j, a);
  const two_diagonals t = tridiagonalise(j, reduced, &q);
  job_free(j, reduced);
  const view w = tridiagonal_eigen(j, t, z ? &y : NULL);
  const measure size = require_spectrum(j, a, w);
  if (z) {
    *z = y.type == j->type ? y : job_matrix(j, y.rows, y.cols);
    if (y.type != j->type)
      copy(j, *z, y);
    transform(j, &q, *z);
    require_eigenvectors(j, a, w, *z, size);
  } else
    require_similar(j, a, &q, t, size);
  reflectors_free(j, &q);
  job_free(j, a);
  map(j, MAP_RESTORE, w, 1, w, scale, 0);
  require_finite(j, w);
  return w;
}

static void syev(lapack_job *j, const lapack_op *op) {
  view z = {0};
  job_output(j, &op->out.w,
             eigen(j, full_input(j, &op->in.a), view_is_empty(&op->out.u) ? NULL : &z));
  job_output(j, &op->out.u, z);
}

/* With B = L L^H, the pencil becomes C = L^-1 A L^-H for itype 1, and otherwise L^H A L. An
 * eigenvector y of C gives x = L^-H y, or L y for itype 3. */
static void sygv(lapack_job *j, const lapack_op *op) {
  view c = full_input(j, &op->in.a), b = shaped_input(j, &op->in.b), z = {0};
  require_moderate(j, c);
  const view l = cholesky(j, b), full_l = op->itype == 1 ? l : clone(j, l);
  b.shape = SHAPE_TRIANGULAR;
  job_output(j, &op->out.b, b);
  if (op->itype == 1) {
    solve_left(j, l, c);
    solve_right(j, c, adjoint(l));
  } else {
    const view half = checked_product(j, c, full_l);
    job_free(j, c);
    c = checked_product(j, adjoint(full_l), half);
    job_free(j, half);
  }
  copy(j, c, with_shape(c, SHAPE_HERMITIAN, false, false));
  job_output(j, &op->out.w, eigen(j, c, view_is_empty(&op->out.u) ? NULL : &z));
  if (view_is_empty(&z))
    return;
  if (op->itype != 3)
    solve_left(j, adjoint(l), z);
  job_output(j, &op->out.u, op->itype == 3 ? checked_product(j, full_l, z) : z);
}

static lapack_work syev_work(const lapack_op *op) {
  const double n = shorter_side(op), cube = n * n * n;
  const bool wants_vectors = !view_is_empty(&op->out.u);
  return (lapack_work){(wants_vectors ? 4.5 : 2.5) * cube, cube / 3, n,
                       (wants_vectors ? 4.1 : 2.1) * n * n};
}

static lapack_work sygv_work(const lapack_op *op) {
  lapack_work w = syev_work(op);
  w.flops += (view_is_empty(&op->out.u) ? 0.5 : 1) * pow(w.steps, 3);
  return w;
}

const lapack_routine lapack_syev = {syev,
                                    syev_work,
                                    .cpu = {0.1, 0},
                                    .gpu = {0.6, 10},
                                    .most_elements = SPECTRAL_MOST_ELEMENTS,
                                    .has_free_signs = true};
const lapack_routine lapack_sygv = {sygv,
                                    sygv_work,
                                    .cpu = {0.12, 0},
                                    .gpu = {0.4, 12},
                                    .most_elements = SPECTRAL_MOST_ELEMENTS,
                                    .has_free_signs = true};
