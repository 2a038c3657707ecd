/* The decoders of condition estimates. */
#include "shim/decode/lapack.h"

#include <math.h>

/* The infinity norm is the 1-norm of the adjoint. */
static void read_estimate(lapack_call *l) {
  l->op.trans = read_letter(l, ARG_NORM, "1OI") == 'I' ? TRANS_C : TRANS_N;
  l->op.out.scalar = read_reals(l, ARG_RCOND, 1);
  l->op.anorm = call_has(l->call, ARG_ANORM) ? read_real(l, ARG_ANORM) : 1;
  l->is_work &= l->op.anorm > 0 && isfinite(l->op.anorm);
}

/* LAPACK's latdf takes an approximate null vector from gecon's workspace. */
void decode_gecon(lapack_call *l) {
  const int64_t n = read_size(l, ARG_N);
  l->op.in.a = read_matrix(l, ARG_A, n, n);
  l->op.out.u = view_tile(read_vector(l, ARG_WORK, 2 * n), n, n, 0, 1);
  read_estimate(l);
}

void decode_trcon(lapack_call *l) {
  l->op.in.a = read_triangle(l, ARG_A, read_size(l, ARG_N));
  read_estimate(l);
}

void decode_pocon(lapack_call *l) { decode_trcon(l); }

void decode_sycon(lapack_call *l) {
  read_ldl(l);
  read_estimate(l);
}
