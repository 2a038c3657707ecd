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
  const view x = probe(j, a.rows), turned = duplicate(j, x),
             expected = tridiagonal_product(j, (view[]){t.d, t.e, t.e}, x);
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

/* Which of the eigenvalues, once they are restored, the op asks for. They are judged as the caller
 * will see them. */
static spectrum_range wanted_part(lapack_job *j, view w) {
  spectrum_range range = j->op->range;
  if (range.kind == RANGE_INDICES)
    return range;
  const double *values = range.kind == RANGE_VALUES ? read_doubles(j, w) : nullptr;
  range.first = 0;
  range.count = range.kind == RANGE_ALL ? w.rows : 0;
  for (int64_t i = 0; values && i < w.rows; i++) {
    const double value = real_type(j) == TYPE_S ? (float)values[i] : values[i];
    range.first += value <= range.low;
    range.count += range.low < value && value <= range.high;
  }
  return range;
}

/* Names the eigenvalues of a full Hermitian matrix as outputs, and frees it. Returns the
 * eigenvectors, or nothing if none is wanted. A = Q T Q^H, and T = Y W Y^T, so Z = Q Y. */
static view eigen(lapack_job *j, const lapack_op *op, view a) {
  const bool wants_vectors = !view_is_empty(&op->out.u);
  reflectors q;
  view y, z = {};
  const view scale = normalise(j, a), reduced = duplicate(j, a);
  const two_diagonals t = tridiagonalise(j, reduced, &q);
  job_free(j, reduced);
  const view w = tridiagonal_eigen(j, t, wants_vectors ? &y : nullptr), restored = duplicate(j, w);
  const measure size = require_spectrum(j, a, w);
  map(j, MAP_RESTORE, restored, 1, w, scale, 0);
  require_finite(j, restored);
  const spectrum_range range = wanted_part(j, restored);
  if (wants_vectors && range.count) {
    y = columns(y, range.first, range.count);
    z = y.type == j->type ? y : job_matrix(j, y.rows, y.cols);
    if (y.type != j->type)
      copy(j, z, y);
    transform(j, &q, z);
    require_eigenvectors(j, a, part(w, range.first, range.count, 0, 1), z, size);
  }
  if (!wants_vectors || range.count < a.rows)
    require_similar(j, a, &q, t, size);
  reflectors_free(j, &q);
  job_free(j, a);
  const view found = part(op->out.w, 0, range.count, 0, 1);
  job_output(j, &found, part(restored, range.first, range.count, 0, 1));
  output_number(j, &op->out.scalar, (double)range.count);
  return z;
}

static void output_vectors(lapack_job *j, const lapack_op *op, view z) {
  const view found = columns(op->out.u, 0, z.cols);
  job_output(j, &found, z);
}

static void syev(lapack_job *j, const lapack_op *op) {
  output_vectors(j, op, eigen(j, op, full_input(j, &op->in.a)));
}

/* With B = L L^H, the pencil becomes C = L^-1 A L^-H for itype 1, and otherwise L^H A L. An
 * eigenvector y of C gives x = L^-H y, or L y for itype 3. */
static void sygv(lapack_job *j, const lapack_op *op) {
  view b = shaped_input(j, &op->in.b), c = {};
  const view l = cholesky(j, b, &op->in.a, &c), full_l = op->itype == 1 ? l : duplicate(j, l);
  require_moderate(j, c);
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
  const view z = eigen(j, op, c);
  if (view_is_empty(&z))
    return;
  if (op->itype != 3)
    solve_left(j, adjoint(l), z);
  output_vectors(j, op, op->itype == 3 ? checked_product(j, full_l, z) : z);
}

static lapack_work syev_work(const lapack_op *op) {
  const double n = shorter_side(op), cube = n * n * n;
  const bool wants_vectors = !view_is_empty(&op->out.u);
  const double share = op->range.kind == RANGE_VALUES ? 0.1 : (double)view_width(&op->out.u) / n;
  return (lapack_work){(2.5 + 2 * share * wants_vectors) * cube, cube / 3, n,
                       .held = (wants_vectors ? 4.1 : 2.1) * n * n};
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
