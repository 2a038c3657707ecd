/* P A = L U: getrf, getrs, gesv and getri. */
#include "gpu/lapack/routines.h"

/* Returns the solution of A x = b, A^T x = b or A^H x = b, and frees b. */
static view solve(lapack_job *j, view lu, view order, transpose trans, view b) {
  view l = unit_lower(lu), u = upper(lu);
  l.trans = u.trans = trans;
  if (trans) { /* x = P^T L^-T U^-T b */
    solve_left(j, u, b);
    solve_left(j, l, b);
  }
  const view x = permuted(j, b, order, trans);
  job_free(j, b);
  if (!trans) { /* x = U^-1 L^-1 P b */
    solve_left(j, l, x);
    solve_left(j, u, x);
  }
  return x;
}

/* Solutions that are wanted of no right-hand sides are those of the identity. */
static view right_hand_sides(lapack_job *j, const lapack_op *op) {
  if (!view_is_empty(&op->in.b))
    return full_input(j, &op->in.b);
  const view identity = job_matrix(j, view_height(&op->out.b), view_width(&op->out.b));
  set(j, identity, 0, 1);
  return identity;
}

/* The right-hand sides go up while the factorisation runs. For a determinant, w is U's diagonal. */
static void factor_and_solve(lapack_job *j, const lapack_op *op) {
  const view a = full_input(j, &op->in.a);
  const int64_t m = a.rows, n = a.cols, k = min64(m, n);
  const measure norm = require_moderate(j, a);
  const view x = probe(j, n), before = product(j, a, x);
  const view ipiv = from(factor_each(j, FACTOR_GETRF, a), 1, 0);
  const view b = right_hand_sides(j, op);
  require_regular(j, a, pivot_noise(j));
  const view after =
      product(j, unit_lower(columns(a, 0, k)), product(j, upper(part(a, 0, k, 0, n)), x));
  const view order = row_order(j, job_read(j, ipiv, TYPE_INT32), m, GPU_WRONG);
  require_close(j, after, permuted(j, before, order, false), rounding_bound(j, k), norm,
                MEASURE_ONE);
  job_output(j, &op->out.a, a);
  job_output(j, &op->out.ipiv, ipiv);
  job_output(j, &op->out.w, diagonal(a));
  if (!view_is_empty(&b)) {
    require_moderate(j, b);
    settle_before_solving(j, b);
    job_output(j, &op->out.b, solve(j, a, order, TRANS_N, b));
  }
}

static view given_factors(lapack_job *j, const lapack_op *op, view *order) {
  *order = row_order(j, op->in.ipiv, op->in.a.rows, GPU_UNSUITED);
  const view lu = full_input(j, &op->in.a);
  require_moderate(j, lu);
  require_regular(j, lu, 0);
  return lu;
}

static void getrs(lapack_job *j, const lapack_op *op) {
  view order;
  const view lu = given_factors(j, op, &order), b = full_input(j, &op->in.b);
  require_moderate(j, b);
  job_output(j, &op->out.b, solve(j, lu, order, op->trans, b));
}

/* A^-1 = U^-1 L^-1 P. Solving from the right gives the small X A - I that LAPACK's inverse has. */
static void getri(lapack_job *j, const lapack_op *op) {
  view order;
  const view lu = given_factors(j, op, &order), x = job_matrix(j, lu.rows, lu.rows);
  set(j, x, 0, 1);
  solve_right(j, x, upper(lu));
  solve_right(j, x, unit_lower(lu));
  map(j, MAP_SCATTER_ROWS, transposed(lu), 1, transposed(x), order, 0);
  job_output(j, &op->out.a, lu);
}

static lapack_work getrs_work(const lapack_op *op) {
  const double n = shorter_side(op), sides = (double)view_width(&op->out.b);
  return (lapack_work){.flops = 2 * n * n * sides,
                       .steps = n,
                       .held = n * sides * (view_is_empty(&op->in.b) ? 2 : 1)};
}

static lapack_work gesv_work(const lapack_op *op) {
  lapack_work w = getrs_work(op);
  w.flops += householder_flops(longer_side(op), shorter_side(op)) / 2;
  return w;
}

static lapack_work getri_work(const lapack_op *op) {
  const double n = shorter_side(op);
  return (lapack_work){.flops = 4 * n * n * n / 3, .steps = n, .held = n * n};
}

const lapack_routine lapack_getrf = {factor_and_solve, gesv_work, .cpu = {0.55, 2},
                                     .gpu = {0.4, 2.4}, .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_gesv = {factor_and_solve, gesv_work, .cpu = {0.55, 2},
                                    .gpu = {0.4, 2.6}, .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_getrs = {getrs,
                                     getrs_work,
                                     .cpu = {0.8, 0},
                                     .gpu = {0.5, 1},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
const lapack_routine lapack_getri = {getri, getri_work, .cpu = {0.5, 0.5}, .gpu = {0.35, 1},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
