/* A = Q R: geqrf, geqp3, geqrt, orgqr, ormqr and gemqrt, and their complex twins. */
#include "gpu/lapack/reduction.h"
#include "gpu/lapack/routines.h"

#include <string.h>

/* Whether a column had all but vanished when its reflector was made. */
static bool has_vanishing_column(lapack_job *j, view r) {
  const view least = job_read(j, job_measure_view(j, reduce(j, REDUCE_MIN, diagonal(r))), TYPE_D);
  for (int64_t member = 0; least.data && member < j->batch; member++)
    if (!(*(const double *)view_matrix(&least, member) >
          (real_type(j) == TYPE_D ? 0x1p-450 : 0x1p-50)))
      return true;
  return false;
}

/* I - tau v v^H is unitary if |tau |v|^2 - 1| = 1. */
static void require_unitary(lapack_job *j, const reflectors *q, view tau) {
  const view norms = reduce_columns(j, REDUCE_NORM, columns(q->v, 0, q->count));
  const view ones = job_matrix_of(j, TYPE_D, q->count, 1),
             points = job_matrix_of(j, TYPE_Z, q->count, 1);
  set(j, ones, 1, 1);
  set(j, points, 1, 1);
  map(j, MAP_MULTIPLY, norms, 1, norms, norms, 0);
  map(j, MAP_MULTIPLY, points, 1, tau, norms, -1);
  require_close(j, reduce_columns(j, REDUCE_NORM, transposed(points)), ones,
                2 * rounding_bound(j, q->v.rows), MEASURE_ONE, MEASURE_ONE);
}

/* The columns of a have been divided by their `sizes`. A column of zeros is negligible under any
 * tolerance but 0. */
static view pivoting_table(lapack_job *j, view a, view sizes, const qr_details *details) {
  const view table = job_matrix_of(j, TYPE_D, a.cols, COLUMN_FIELDS),
             weights = columns(table, COLUMN_WEIGHT, 1);
  const view norms = reduce_columns(j, REDUCE_NORM, a);
  const bool is_limited = details->rule == PIVOT_IS_LIMITED;
  const double start = is_limited ? details->tolerance * 0x1p-500 : 1;
  copy(j, columns(table, COLUMN_NORM, 2), norms);
  set(j, weights, start, start);
  if (is_limited)
    map(j, MAP_COPY, weights, details->tolerance, norms, norms, 1);
  else
    map(j, MAP_RESTORE, weights, 1, weights, sizes, 0);
  map(j, MAP_COUNT, columns(table, COLUMN_SOURCE, 1), 0, norms, norms, 0);
  return table;
}

/* Q does not depend on the scale of a column, so each is scaled to a size near 1. The vendor's
 * routine is the faster, but where a column vanishes its squares may underflow: then ours is used.
 */
reflectors qr_factor_with(lapack_job *j, view a, qr_details *details) {
  const int64_t m = a.rows, n = a.cols, k = min64(m, n);
  const bool pivots = details->rule != PIVOT_NEVER,
             tries_vendor = !pivots && j->channel->has_blas && j->batch < LAPACK_BATCH_FROM;
  const view r = upper(part(a, 0, k, 0, n)), tau = details->tau = job_matrix(j, k, 1);
  view sizes = reduce_columns(j, REDUCE_MAX, a);
  map(j, MAP_NORMALISE, a, 1, a, transposed(sizes), 0);
  const measure norm = reduce(j, REDUCE_NORM, a);
  const view original = duplicate(j, a), x = probe(j, n);
  if (tries_vendor)
    vendor_factor(j, FACTOR_GEQRF, a, tau, a);
  if (pivots)
    details->table = pivoting_table(j, a, sizes, details);
  if (!tries_vendor || has_vanishing_column(j, a)) {
    copy(j, a, original);
    triangularise(j, a, tau, details->rule, details->table);
  }
  const view before =
      product(j, original, pivots ? permuted(j, x, column_order(details), true) : x);
  sizes = pivots ? permuted(j, sizes, column_order(details), false) : sizes;
  job_free(j, original);

  /* A P x = Q R x */
  const reflectors q =
      details->block ? reflectors_in_blocks(j, a, tau, details->block) : reflectors_from(j, a, tau);
  const view after = job_matrix(j, m, 2);
  set(j, after, 0, 0);
  multiply(j, part(after, 0, k, 0, 2), 1, r, x, 0);
  apply_reflectors(j, &q, false, after);
  require_close(j, after, before, rounding_bound(j, m), norm, MEASURE_ONE);
  require_unitary(j, &q, tau);
  if (details->block) /* its triangles are wanted too */
    apply_checked(j, &q, false, probe(j, m));
  map(j, MAP_RESTORE, r, 1, r, transposed(sizes), 0);
  require_finite(j, r);
  return q;
}

reflectors qr_factor(lapack_job *j, view a) { return qr_factor_with(j, a, &(qr_details){}); }

/* The order is an input too, since it marks fixed columns, and so must be put back after a fault.
 */
void output_column_order(lapack_job *j, const qr_details *details) {
  const view order = job_input(j, &j->op->in.ipiv);
  set(j, order, 1, 1);
  map(j, MAP_COPY, order, 1, column_order(details), order, 1);
  job_output(j, &j->op->out.ipiv, order);
}

static void geqrf(lapack_job *j, const lapack_op *op) {
  const view a = full_input(j, &op->in.a);
  qr_details details = {.rule = view_is_empty(&op->out.ipiv) ? PIVOT_NEVER : PIVOT_ON_NORM};
  qr_factor_with(j, a, &details);
  job_output(j, &op->out.a, a);
  job_output(j, &op->out.tau, details.tau);
  if (details.rule != PIVOT_NEVER)
    output_column_order(j, &details);
}

static void geqrt(lapack_job *j, const lapack_op *op) {
  const view a = full_input(j, &op->in.a);
  const reflectors q = qr_factor_with(j, a, &(qr_details){.block = op->out.t.rows});
  job_output(j, &op->out.a, a);
  job_output(j, &op->out.t, columns(q.t, 0, q.count));
}

/* geqrt leaves the scalars on the diagonals of its triangles, and they determine the rest. */
static view scalars_of_triangles(lapack_job *j, const view *t) {
  const view tau = job_host_matrix(j, t->type, t->cols, 1);
  for (int64_t i = 0; tau.data && i < t->cols; i++)
    memcpy(tau.data + i * t->size, t->data + (i % t->rows + i * t->ld) * t->size, t->size);
  return job_input(j, &tau);
}

static reflectors given_reflectors(lapack_job *j, const lapack_op *op) {
  const view a = shaped_input(j, &op->in.a);
  const reflectors q =
      reflectors_from(j, whole(a),
                      view_width(&op->in.t) > 1 ? scalars_of_triangles(j, &op->in.t)
                                                : shaped_input(j, &op->in.tau));
  job_free(j, a);
  return q;
}

static void orgqr(lapack_job *j, const lapack_op *op) {
  const reflectors q = given_reflectors(j, op);
  job_output(j, &op->out.a, form_q(j, &q, view_width(&op->out.a)));
}

/* C Q = (Q^H C^H)^H */
static void ormqr(lapack_job *j, const lapack_op *op) {
  const reflectors q = given_reflectors(j, op);
  const view given = full_input(j, &op->in.b), c = op->right ? duplicate(j, adjoint(given)) : given;
  require_moderate(j, c);
  apply_checked(j, &q, (op->trans != TRANS_N) != op->right, c);
  if (op->right)
    copy(j, given, adjoint(c));
  job_output(j, &op->out.b, given);
}

static lapack_work geqrf_work(const lapack_op *op) {
  const double m = longer_side(op), n = shorter_side(op);
  return (lapack_work){.flops = householder_flops(m, n), .steps = n, .held = 1.07 * m * n};
}

static lapack_work geqp3_work(const lapack_op *op) {
  lapack_work w = geqrf_work(op);
  w.streamed = w.flops / 4;
  return w;
}

static lapack_work orgqr_work(const lapack_op *op) {
  const double m = longer_side(op), n = (double)view_width(&op->out.a), k = shorter_side(op);
  return (lapack_work){.flops = 4 * m * n * k - 2 * (m + n) * k * k + 4 * k * k * k / 3,
                       .steps = k,
                       .held = 1.07 * m * n};
}

static lapack_work ormqr_work(const lapack_op *op) {
  const double m = longer_side(op), k = shorter_side(op);
  return (lapack_work){.flops =
                           (4 * m - 2 * k) * k *
                           (double)(op->right ? view_height(&op->in.b) : view_width(&op->in.b)),
                       .steps = k,
                       .held = 1.07 * m * k};
}

const lapack_routine lapack_geqrf = {geqrf, geqrf_work, .cpu = {0.25, 3}, .gpu = {0.2, 4.5},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_geqp3 = {geqrf, geqp3_work, .cpu = {0.08, 3}, .gpu = {0.3, 20},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_geqrt = {geqrt, geqrf_work, .cpu = {0.3, 2}, .gpu = {0.2, 5.5},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_orgqr = {orgqr, orgqr_work, .cpu = {0.35, 0.5}, .gpu = {0.3, 1},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_ormqr = {ormqr,
                                     ormqr_work,
                                     .cpu = {0.4, 0.5},
                                     .gpu = {0.3, 1},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
