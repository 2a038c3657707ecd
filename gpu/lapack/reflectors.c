#include "gpu/lapack/reflectors.h"

enum { WIDEST_BLOCK = 256 };

/* The first of a matrix's equal blocks of columns, as if the others were further members. */
static view first_block(view v, int64_t width) {
  v = columns(v, 0, width);
  v.stride = v.ld * width;
  return v;
}

/* T = D (I + U D)^-1, where D holds the taus and U is the strict upper triangle of V^H V. */
static void form_triangles(lapack_job *j, view t, view v, view tau) {
  const view gram = job_matrix(j, t.rows, t.rows);
  multiply(j, gram, 1, adjoint(v), v, 0);
  map(j, MAP_MULTIPLY, gram, 1, gram, tau, 0);
  set(j, t, 0, 0);
  copy(j, diagonal(t), transposed(tau));
  substitute(j, with_shape(gram, SHAPE_TRIANGULAR, true, true), t, true);
  job_free(j, gram);
}

reflectors reflectors_from(lapack_job *j, view a, view tau) {
  const int64_t count = view_height(&tau), blocks = ceil_div(count, WIDEST_BLOCK);
  return reflectors_in_blocks(j, a, tau,
                              blocks <= 1 ? count : round_up(ceil_div(count, blocks), 16));
}

reflectors reflectors_in_blocks(lapack_job *j, view a, view tau, int64_t width) {
  reflectors q = {.count = view_height(&tau)};
  if (!q.count)
    return q;
  const int64_t blocks = ceil_div(q.count, width);
  const view padded_tau = job_matrix(j, 1, blocks * width);
  q.v = job_matrix(j, view_height(&a), blocks * width);
  q.t = job_matrix(j, width, blocks * width);
  copy(j, columns(q.v, 0, q.count), unit_lower(columns(a, 0, q.count)));
  copy(j, columns(padded_tau, 0, q.count), transposed(tau));
  set(j, from(q.v, 0, q.count), 0, 0);
  set(j, from(padded_tau, 0, q.count), 0, 0);
  j->batch *= blocks;
  form_triangles(j, first_block(q.t, width), first_block(q.v, width),
                 first_block(padded_tau, width));
  j->batch /= blocks;
  job_free(j, padded_tau);
  return q;
}

void reflectors_free(lapack_job *j, const reflectors *q) {
  job_free(j, q->v);
  job_free(j, q->t);
}

/* If c begins as part of the identity, a block changes no column before its own first. */
static void apply_blocks(lapack_job *j, const reflectors *q, bool is_adjoint, view c,
                         bool is_identity) {
  if (!q->count || view_is_empty(&c))
    return;
  const int64_t width = q->t.rows, blocks = ceil_div(q->count, width);
  const view projected = job_matrix(j, width, c.cols), weighted = job_matrix(j, width, c.cols);
  for (int64_t turn = 0; turn < blocks; turn++) {
    const int64_t first = (is_adjoint ? turn : blocks - 1 - turn) * width,
                  skipped = is_identity ? first : 0;
    const view v = columns(from(q->v, first, first), 0, width), t = columns(q->t, first, width);
    const view target = from(c, first, skipped), w = from(projected, 0, skipped),
               tw = from(weighted, 0, skipped);
    multiply(j, w, 1, adjoint(v), target, 0);
    multiply(j, tw, 1, is_adjoint ? adjoint(t) : t, w, 0);
    multiply(j, target, -1, v, tw, 1);
  }
  job_free(j, weighted);
  job_free(j, projected);
}

void apply_reflectors(lapack_job *j, const reflectors *q, bool is_adjoint, view c) {
  apply_blocks(j, q, is_adjoint, c, false);
}

static void apply_and_check(lapack_job *j, const reflectors *q, bool is_adjoint, view c,
                            bool is_identity) {
  const measure norm = is_identity ? MEASURE_ONE : reduce(j, REDUCE_NORM, c);
  const view x = probe(j, c.cols), before = product(j, c, x);
  apply_blocks(j, q, is_adjoint, c, is_identity);
  const view undone = product(j, c, x);
  apply_reflectors(j, q, !is_adjoint, undone);
  require_close(j, undone, before, rounding_bound(j, c.rows), norm, MEASURE_ONE);
  job_free(j, before);
  job_free(j, x);
}

void apply_checked(lapack_job *j, const reflectors *q, bool is_adjoint, view c) {
  apply_and_check(j, q, is_adjoint, c, false);
}

view form_q(lapack_job *j, const reflectors *q, int64_t cols) {
  const view c = job_matrix(j, q->v.rows, cols);
  set(j, c, 0, 1);
  apply_and_check(j, q, false, c, true);
  return c;
}
