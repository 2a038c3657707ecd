/* trtrs and trtri. */
#include "gpu/lapack/routines.h"

view given_triangle(lapack_job *j, const lapack_op *op) {
  const view t = shaped_input(j, &op->in.a);
  require_moderate(j, t);
  require_regular(j, t, 0);
  return t;
}

static void trtrs(lapack_job *j, const lapack_op *op) {
  view t = given_triangle(j, op);
  const view b = full_input(j, &op->in.b);
  require_moderate(j, b);
  t.trans = op->trans;
  solve_left(j, t, b);
  job_output(j, &op->out.b, b);
}

/* Solving from the right gives the small X T - I that LAPACK's inverse has. */
static void trtri(lapack_job *j, const lapack_op *op) {
  const view t = given_triangle(j, op), x = job_matrix(j, t.rows, t.rows);
  set(j, x, 0, 1);
  solve_right(j, x, t);
  job_output(j, &op->out.a, x);
}

static lapack_work trtrs_work(const lapack_op *op) {
  const double n = shorter_side(op);
  return (lapack_work){.flops = n * n * (double)view_width(&op->in.b), .steps = n};
}

static lapack_work trtri_work(const lapack_op *op) {
  const double n = shorter_side(op);
  return (lapack_work){.flops = n * n * n / 3, .steps = n, .held = n * n};
}

const lapack_routine lapack_trtrs = {trtrs,
                                     trtrs_work,
                                     .cpu = {0.8, 0},
                                     .gpu = {0.5, 0.5},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
const lapack_routine lapack_trtri = {trtri, trtri_work, .cpu = {0.6, 0.3}, .gpu = {0.15, 0.5},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
