/* LU and Cholesky for many matrices at once. The vendors' routines take one at a time, which for
 * small matrices leaves the GPU idle. Here a block of threads factors each member's panel, and
 * batched products update the rest. */
#include "gpu/lapack/routines.h"

view factor_each(lapack_job *j, factorisation routine, view a) {
  if (j->batch < LAPACK_BATCH_FROM || a.rows != a.cols)
    return vendor_factor(j, routine, a, a, a);
  const bool is_lu = routine == FACTOR_GETRF;
  const int64_t n = a.rows;
  const view integers = job_matrix_of(j, TYPE_INT32, n + 1, 1), ipiv = from(integers, 1, 0);
  const view l = !is_lu && a.upper ? adjoint(whole(a)) : whole(a);
  set(j, integers, 0, 0);
  for (int64_t k = 0; k < n; k += PANEL_WIDTH) {
    launch(j, &(kernel_command){is_lu ? KERNEL_LU_PANEL : KERNEL_CHOLESKY_PANEL, PRECISION_Z,
                                .m = (int32_t)k, .blocks = 1, .lanes = 1, .operands = {l, ipiv}});
    const int64_t next = k + PANEL_WIDTH, rest = n - next;
    if (rest <= 0)
      break;
    /* U12 = L11^-1 A12, or L21^H; and A22 = A22 - L21 U12 */
    const view l21 = part(l, next, rest, k, PANEL_WIDTH);
    const view u12 = is_lu ? part(l, k, PANEL_WIDTH, next, rest) : adjoint(l21);
    if (is_lu)
      substitute(j, unit_lower(part(l, k, PANEL_WIDTH, k, PANEL_WIDTH)), u12, false);
    multiply(j, from(whole(a), next, next), -1, l21, u12, 1);
  }
  return integers;
}
