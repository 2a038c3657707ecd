/* The decoders of least-squares problems, LAPACK's and R's. */
#include "shim/decode/lapack.h"

#include <float.h>
#include <math.h>

/* b has room for the longer of the right-hand sides and the solutions. */
static void read_system(lapack_call *l) {
  const int64_t m = read_size(l, ARG_M), n = read_size(l, ARG_N);
  l->op.in.a = read_matrix(l, ARG_A, m, n);
  l->op.in.b = l->op.out.b = read_matrix(l, ARG_B, max64(m, n), read_size(l, ARG_NRHS));
  l->op.in.b.rows = l->op.trans ? n : m;
  l->takes_best_lwork = true;
}

static int64_t shorter_side(const lapack_call *l) {
  return min64(l->op.in.a.rows, l->op.in.a.cols);
}

void decode_gels(lapack_call *l) {
  l->op.trans = read_trans(l, precision_is_complex(l->op.precision) ? "NC" : "NT");
  read_system(l);
  l->op.out.a = l->op.in.a;
  l->least_lwork = shorter_side(l) + max64(shorter_side(l), l->op.in.b.cols);
}

static int64_t least_gelsd_workspace(const lapack_call *l) {
  enum { LEAF = 25 }; /* the order at which LAPACK stops dividing */
  const int64_t n = shorter_side(l), longer = l->op.out.b.rows, sides = l->op.in.b.cols;
  const int64_t levels = max64(0, (int64_t)log2((double)n / (LEAF + 1)) + 1);
  if (precision_is_complex(l->op.precision))
    return 2 * n + max64(longer, n * sides);
  return 3 * n + max64(longer, n * (9 + 2 * LEAF + 8 * levels + sides) + (LEAF + 1L) * (LEAF + 1));
}

static double epsilon_of(precision p) { return precision_is_double(p) ? DBL_EPSILON : FLT_EPSILON; }

double gelsd_tolerance(precision p, double rcond) {
  return rcond <= 0 || rcond >= 1 ? epsilon_of(p) / 2 : rcond;
}

/* gelsd and gelss replace an rcond that is out of range by different epsilons. */
void decode_gelsd(lapack_call *l) {
  const double rcond = read_real(l, ARG_RCOND);
  read_system(l);
  const int64_t n = shorter_side(l), longest = max64(l->op.out.b.rows, l->op.in.b.cols);
  l->op.out.w = read_reals(l, ARG_S, n);
  l->op.out.scalar = read_integers(l, ARG_RANK, 1);
  l->op.is_tiny_exact = true;
  if (call_has(l->call, ARG_IWORK)) {
    l->op.tolerance = gelsd_tolerance(l->op.precision, rcond);
    l->least_lwork = least_gelsd_workspace(l);
  } else {
    l->op.tolerance = rcond < 0 ? epsilon_of(l->op.precision) : rcond;
    l->op.out.vt = read_matrix(l, ARG_A, n, l->op.in.a.cols);
    l->least_lwork =
        precision_is_complex(l->op.precision) ? 2 * n + longest : 3 * n + max64(2 * n, longest);
  }
}

void decode_gelsy(lapack_call *l) {
  read_system(l);
  const int64_t n = l->op.in.a.cols, shorter = shorter_side(l);
  read_free_columns(l, n);
  l->op.out.a = l->op.in.a;
  l->op.out.scalar = read_integers(l, ARG_RANK, 1);
  l->op.tolerance = read_real(l, ARG_RCOND);
  l->least_lwork = max64(shorter + (precision_is_complex(l->op.precision) ? n : 3 * n) + 1,
                         2 * shorter + max64(shorter, l->op.in.b.cols));
}

/* dqrdc2, and dqrls, which has right-hand sides. */
void decode_qrls(lapack_call *l) {
  const int64_t m = read_size(l, ARG_M), n = read_size(l, ARG_N);
  l->op.in.a = l->op.out.a = read_matrix(l, ARG_A, m, n);
  l->op.in.ipiv = l->op.out.ipiv = read_integers(l, ARG_JPVT, n);
  l->op.out.tau = read_vector(l, ARG_QRAUX, n);
  l->op.out.scalar = read_integers(l, ARG_RANK, 1);
  l->op.tolerance = read_real(l, ARG_TOL);
  if (!call_has(l->call, ARG_Y))
    return;
  const int64_t sides = read_size(l, ARG_NRHS);
  l->op.in.b = read_matrix(l, ARG_Y, m, sides);
  l->op.out.b = read_matrix(l, ARG_B, n, sides);
  l->op.out.rsd = read_matrix(l, ARG_RSD, m, sides);
  l->op.out.qty = read_matrix(l, ARG_QTY, m, sides);
}
