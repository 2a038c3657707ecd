/* A = L L^H or U^H U: potrf, potrs, posv and potri. */
#include "gpu/lapack/routines.h"

#include <math.h>

/* L, from either triangle. */
static view lower_factor(view stored) {
  stored.shape = SHAPE_TRIANGULAR;
  return stored.upper ? adjoint(stored) : stored;
}

view cholesky(lapack_job *j, view a, const view *beside, view *uploaded) {
  const measure norm = require_moderate(j, a);
  const view x = probe(j, a.rows), before = product(j, a, x), l = lower_factor(a);
  const view info = factor_each(j, FACTOR_POTRF, a);
  if (!view_is_empty(beside))
    *uploaded = full_input(j, beside);
  job_require(j, (condition){reduce(j, REDUCE_MAX, info), MEASURE_ZERO, 0, MEASURE_ONE, MEASURE_ONE,
                             GPU_SINGULAR});
  require_regular(j, a, sqrt(pivot_noise(j)));
  require_close(j, before, product(j, l, product(j, adjoint(l), x)), rounding_bound(j, a.rows),
                norm, MEASURE_ONE);
  return l;
}

/* x = L^-H L^-1 b */
static void solve(lapack_job *j, const lapack_op *op, view l, view b) {
  require_moderate(j, b);
  settle_before_solving(j, b);
  solve_left(j, l, b);
  solve_left(j, adjoint(l), b);
  job_output(j, &op->out.b, b);
}

static void factor_and_solve(lapack_job *j, const lapack_op *op) {
  view a = shaped_input(j, &op->in.a), b = {};
  const view l = cholesky(j, a, &op->in.b, &b);
  a.shape = SHAPE_TRIANGULAR;
  job_output(j, &op->out.a, a);
  if (!view_is_empty(&op->in.b))
    solve(j, op, l, b);
}

static void potrs(lapack_job *j, const lapack_op *op) {
  const view l = lower_factor(given_triangle(j, op));
  solve(j, op, l, full_input(j, &op->in.b));
}

/* A^-1 = U^-1 U^-H, or L^-H L^-1 */
static void potri(lapack_job *j, const lapack_op *op) {
  const view t = given_triangle(j, op), x = job_matrix(j, t.rows, t.rows);
  set(j, x, 0, 1);
  solve_right(j, x, t);
  job_free(j, t);
  job_output(j, &op->out.a,
             t.upper ? checked_product(j, x, adjoint(x)) : checked_product(j, adjoint(x), x));
}

static lapack_work potrs_work(const lapack_op *op) {
  const double n = shorter_side(op);
  return (lapack_work){.flops = 2 * n * n * (double)view_width(&op->in.b), .steps = n};
}

static lapack_work posv_work(const lapack_op *op) {
  lapack_work w = potrs_work(op);
  w.flops += pow(w.steps, 3) / 3;
  return w;
}

static lapack_work potri_work(const lapack_op *op) {
  const double n = shorter_side(op);
  return (lapack_work){.flops = 2 * n * n * n / 3, .steps = n, .held = n * n};
}

const lapack_routine lapack_potrf = {factor_and_solve, posv_work, .cpu = {0.6, 0.8},
                                     .gpu = {0.4, 1}, .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_posv = {factor_and_solve, posv_work, .cpu = {0.7, 0.8}, .gpu = {0.4, 2},
                                    .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_potrs = {potrs,
                                     potrs_work,
                                     .cpu = {0.8, 0},
                                     .gpu = {0.5, 1},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
const lapack_routine lapack_potri = {potri, potri_work, .cpu = {0.6, 0.5}, .gpu = {0.15, 0.6},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
