/* A = Q R: geqrf, orgqr and ormqr, and their complex twins. */
#include "gpu/lapack/reduction.h"
#include "gpu/lapack/routines.h"

/* Whether a column had all but vanished when its reflector was made. */
static bool has_vanishing_column(lapack_job *j, view r) {
  const view least = job_read(j, job_measure_view(j, reduce(j, REDUCE_MIN, diagonal(r))), TYPE_D);
  for (int64_t member = 0; least.data && member < j->batch; member++)
    if (!(*(const double *)view_matrix(&least, member) >
          (real_type(j) == TYPE_D ? 0x1p-450 : 0x1p-50)))
      return true;
  return false;
}

/* Q does not depend on the scale of a column, so each is scaled to a size near 1. The vendor's
 * routine is the faster, but where a column vanishes its squares may underflow: then ours is used.
 */
reflectors qr_factor(lapack_job *j, view a, view tau) {
  const int64_t m = a.rows, n = a.cols, k = tau.rows;
  const view sizes = transposed(reduce_columns(j, REDUCE_MAX, a)), r = upper(part(a, 0, k, 0, n));
  map(j, MAP_NORMALISE, a, 1, a, sizes, 0);
  const measure norm = reduce(j, REDUCE_NORM, a);
  const view x = probe(j, n), before = product(j, a, x), original = clone(j, a);
  if (j->channel->has_blas)
    vendor_factor(j, FACTOR_GEQRF, a, tau);
  if (!j->channel->has_blas || has_vanishing_column(j, a)) {
    copy(j, a, original);
    triangularise(j, a, tau);
  }
  job_free(j, original);

  /* A x = Q R x, and Q^H Q y = y */
  const reflectors q = reflectors_from(j, a, tau);
  const view after = job_matrix(j, m, 2), y = probe(j, m), turned = clone(j, y);
  set(j, after, 0, 0);
  multiply(j, part(after, 0, k, 0, 2), 1, r, x, 0);
  apply_reflectors(j, &q, false, after);
  require_close(j, after, before, rounding_bound(j, m), norm, MEASURE_ONE);
  apply_reflectors(j, &q, false, turned);
  apply_reflectors(j, &q, true, turned);
  require_close(j, turned, y, rounding_bound(j, m), MEASURE_ONE, MEASURE_ONE);
  map(j, MAP_RESTORE, r, 1, r, sizes, 0);
  require_finite(j, r);
  return q;
}

static void geqrf(lapack_job *j, const lapack_op *op) {
  const view a = full_input(j, &op->in.a), tau = job_matrix(j, min64(a.rows, a.cols), 1);
  qr_factor(j, a, tau);
  job_output(j, &op->out.a, a);
  job_output(j, &op->out.tau, tau);
}

static reflectors given_reflectors(lapack_job *j, const lapack_op *op) {
  const view a = shaped_input(j, &op->in.a);
  const reflectors q = reflectors_from(j, whole(a), shaped_input(j, &op->in.tau));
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
  const view given = full_input(j, &op->in.b), c = op->right ? clone(j, adjoint(given)) : given;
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

static lapack_work orgqr_work(const lapack_op *op) {
  const double m = longer_side(op), n = (double)view_width(&op->out.a), k = shorter_side(op);
  return (lapack_work){.flops = 4 * m * n * k - 2 * (m + n) * k * k + 4 * k * k * k / 3,
                       .steps = k,
                       .held = 1.07 * m * n};
}

static lapack_work ormqr_work(const lapack_op *op) {
  const double m = longer_side(op), k = shorter_side(op);
  return (lapack_work){.flops = (4 * m - 2 * k) * k *
                                (double)(op->right ? op->in.b.rows : op->in.b.cols),
                       .steps = k,
                       .held = 1.07 * m * k};
}

const lapack_routine lapack_geqrf = {geqrf, geqrf_work, .cpu = {0.25, 3}, .gpu = {0.2, 4.5},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_orgqr = {orgqr, orgqr_work, .cpu = {0.35, 0.5}, .gpu = {0.3, 1},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_ormqr = {ormqr, ormqr_work, .cpu = {0.4, 0.5}, .gpu = {0.3, 1},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
