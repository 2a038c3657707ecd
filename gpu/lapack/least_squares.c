/* The x that makes |A x - b| least, and is itself the shortest such: gels. */
#include "gpu/lapack/routines.h"

/* Factors A if it is tall, and otherwise A^H, as Q R. Then a tall system has x = R^-1 Q^H b, with
 * its residual in the rows below, and a wide one has x = Q R^-H b. */
static void gels(lapack_job *j, const lapack_op *op) {
  const view given = full_input(j, &op->in.a), b = full_input(j, &op->in.b);
  const bool is_wide = given.rows < given.cols;
  const view a = is_wide ? clone(j, adjoint(given)) : given,
             r = upper(part(a, 0, a.cols, 0, a.cols));
  const view x = job_matrix(j, a.rows, b.cols), top = part(x, 0, a.cols, 0, b.cols);
  require_moderate(j, a);
  require_moderate(j, b);
  const reflectors q = qr_factor(j, a, job_matrix(j, a.cols, 1));
  require_regular(j, r, pivot_noise(j));
  set(j, x, 0, 0);
  copy(j, part(x, 0, b.rows, 0, b.cols), b);
  if (is_wide == (op->trans != TRANS_N)) {
    apply_checked(j, &q, true, x);
    solve_left(j, r, top);
  } else {
    solve_left(j, adjoint(r), top);
    apply_checked(j, &q, false, x);
  }
  job_output(j, &op->out.a, is_wide ? adjoint(a) : a);
  job_output(j, &op->out.b, x);
}

static lapack_work gels_work(const lapack_op *op) {
  const double m = longer_side(op), n = shorter_side(op), sides = (double)op->in.b.cols;
  return (lapack_work){.flops = householder_flops(m, n) + 4 * m * n * sides,
                       .steps = n,
                       .held = 2.1 * m * n + m * sides};
}

const lapack_routine lapack_gels = {gels, gels_work, .cpu = {0.25, 3}, .gpu = {0.2, 5.5},
                                    .most_elements = VENDOR_MOST_ELEMENTS};
