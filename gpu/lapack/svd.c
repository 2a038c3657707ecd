/* A = U S V^H: gesdd and gesvd. */
#include "gpu/lapack/routines.h"
#include "gpu/lapack/spectrum.h"

/* A matrix this much taller than it is wide is first reduced to a triangle, by the faster QR. */
static constexpr double tall_ratio = 1.3;

/* A new m x cols matrix, which is the identity with `corner` in its top left. */
static view embedded(lapack_job *j, view corner, map_mode mode, int64_t m, int64_t cols) {
  const view made = job_matrix(j, m, cols);
  if (m > corner.rows)
    set(j, made, 0, 1);
  map(j, mode, part(made, 0, corner.rows, 0, corner.cols), 1, corner, corner, 0);
  job_free(j, corner);
  return made;
}

/* A P x = Q B x, where P and Q are unitary */
static void require_equivalent(lapack_job *j, view a, const reflectors *q, const reflectors *p,
                               two_diagonals b, measure size) {
  const view x = probe(j, a.cols), turned = duplicate(j, x);
  if (p->count)
    apply_checked(j, p, false, from(turned, 1, 0));
  const view expected = job_matrix(j, a.rows, 2);
  set(j, expected, 0, 0);
  copy(j, part(expected, 0, a.cols, 0, 2), tridiagonal_product(j, (view[]){b.d, {}, b.e}, x));
  apply_checked(j, q, false, expected);
  require_close(j, product(j, a, turned), expected, rounding_bound(j, a.rows), size, MEASURE_ONE);
}

/* A V x = U S x, and U^H U = V^H V = I */
static void require_singular_vectors(lapack_job *j, view a, view s, view u, view v, measure size) {
  const view x = probe(j, a.cols), left = product(j, a, product(j, v, x));
  map(j, MAP_MULTIPLY, x, 1, x, s, 0);
  require_close(j, left, product(j, columns(u, 0, a.cols), x), rounding_bound(j, a.rows), size,
                MEASURE_ONE);
  require_orthonormal(j, u);
  require_orthonormal(j, v);
}

/* The singular values fall, and have the matrix's Frobenius norm. Returns the largest. */
static measure require_singular_values(lapack_job *j, view a, view s) {
  const measure size = reduce(j, REDUCE_MAX, s);
  job_require(j, (condition){reduce(j, REDUCE_DESCENTS, reversed(j, s)), MEASURE_ZERO, 0,
                             MEASURE_ONE, MEASURE_ONE, GPU_WRONG});
  job_require(j, (condition){reduce(j, REDUCE_NORM, s), reduce(j, REDUCE_NORM, a),
                             rounding_bound(j, a.rows), size, MEASURE_ONE, GPU_WRONG});
  return size;
}

/* A = Q B P^H, and B = X S Y^T, so U = Q X and V = P Y. */
view svd_by_bidiagonal(lapack_job *j, view a, int64_t u_cols, view *u, view *v) {
  reflectors q, p;
  view x, y, s;
  const view reduced = duplicate(j, a);
  const two_diagonals b = bidiagonalise(j, reduced, &q, &p);
  job_free(j, reduced);
  if (u_cols)
    s = reversed(j, bidiagonal_svd(j, b, &x, &y));
  if (!u_cols || j->op->is_tiny_exact)
    s = bidiagonal_values(j, b);
  const measure size = require_singular_values(j, a, s);
  if (u_cols) {
    *u = embedded(j, x, MAP_REVERSE, a.rows, u_cols);
    *v = embedded(j, y, MAP_REVERSE, a.cols, a.cols);
    apply_reflectors(j, &q, false, *u);
    apply_reflectors(j, &p, false, from(*v, 1, 0));
    require_singular_vectors(j, a, s, *u, *v, size);
  } else
    require_equivalent(j, a, &q, &p, b, size);
  reflectors_free(j, &p);
  reflectors_free(j, &q);
  job_free(j, a);
  return s;
}

/* The same by way of A = Q R, and R = X S V^H, so that U = Q X. */
static view svd_by_triangle(lapack_job *j, view a, int64_t u_cols, view *u, view *v) {
  const int64_t m = a.rows, n = a.cols;
  const reflectors q = qr_factor(j, a);
  const view r = duplicate(j, upper(part(a, 0, n, 0, n)));
  job_free(j, a);
  const view s = svd_by_bidiagonal(j, r, u_cols ? n : 0, u, v);
  if (u_cols) {
    *u = embedded(j, *u, MAP_COPY, m, u_cols);
    apply_checked(j, &q, false, *u);
  }
  return s;
}

/* A wide matrix is taken by its adjoint: if A^H = U S V^H then A = V S U^H. */
static void svd(lapack_job *j, const lapack_op *op) {
  view a = full_input(j, &op->in.a), u = {}, v = {};
  const bool is_wide = a.rows < a.cols;
  if (is_wide) {
    const view given = a;
    a = duplicate(j, adjoint(given));
    job_free(j, given);
  }
  const int64_t long_vectors = is_wide ? view_height(&op->out.vt) : view_width(&op->out.u);
  const bool wants_vectors = !view_is_empty(&op->out.u) || !view_is_empty(&op->out.vt);
  const int64_t u_cols = wants_vectors ? max64(long_vectors, a.cols) : 0;
  const view scale = normalise(j, a);
  const view s = (double)a.rows > tall_ratio * (double)a.cols
                     ? svd_by_triangle(j, a, u_cols, &u, &v)
                     : svd_by_bidiagonal(j, a, u_cols, &u, &v);
  map(j, MAP_RESTORE, s, 1, s, scale, 0);
  require_finite(j, s);
  job_output(j, &op->out.w, s);
  job_output(j, &op->out.u, is_wide ? v : u);
  job_output(j, &op->out.vt, adjoint(is_wide ? u : v));
}

static lapack_work svd_work(const lapack_op *op) {
  const double n = shorter_side(op), cube = n * n * n, qr = householder_flops(longer_side(op), n);
  const bool wants_vectors = !view_is_empty(&op->out.u) || !view_is_empty(&op->out.vt);
  return (lapack_work){wants_vectors ? qr + 10 * cube : qr / 2 + 6 * cube, 2 * cube / 3, n,
                       .held =
                           2.1 * (longer_side(op) - n) * n + (wants_vectors ? 7.2 : 3.2) * n * n};
}

const lapack_routine lapack_svd = {svd,
                                   svd_work,
                                   .cpu = {0.1, 0},
                                   .gpu = {0.4, 21},
                                   .most_elements = SPECTRAL_MOST_ELEMENTS,
                                   .has_free_signs = true};
