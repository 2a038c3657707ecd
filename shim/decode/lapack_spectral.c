/* The decoders of eigenproblems and the SVD. */
#include "shim/decode/lapack.h"

static void set_eigen_workspace(lapack_call *l, int64_t n, bool wants_vectors) {
  const bool is_complex = precision_is_complex(l->op.precision);
  if (call_has(l->call, ARG_ISUPPZ)) { /* syevr */
    l->least_lwork = is_complex ? 2 * n : 26 * n;
    l->least_lrwork = 24 * n;
    l->least_liwork = 10 * n;
  } else if (call_has(l->call, ARG_IFAIL)) /* syevx */
    l->least_lwork = is_complex ? 2 * n : 8 * n;
  else if (!call_has(l->call, ARG_LIWORK)) /* syev */
    l->least_lwork = is_complex ? 2 * n - 1 : 3 * n - 1;
  else if (n > 1) { /* syevd */
    l->least_lwork = is_complex      ? (wants_vectors ? 2 * n + n * n : n + 1)
                     : wants_vectors ? 1 + 6 * n + 2 * n * n
                                     : 2 * n + 1;
    l->least_lrwork = wants_vectors ? 1 + 5 * n + 2 * n * n : n;
    l->least_liwork = wants_vectors ? 3 + 5 * n : 1;
  }
}

/* No vector has failed to converge. None is known to end early, so each has the whole range for its
 * support, which LAPACK only gives for a whole spectrum. */
static void describe_vectors(const lapack_call *l) {
  const int64_t n = l->op.in.a.rows, found = call_integer(l->call, ARG_FOUND);
  for (int64_t i = 0; call_has(l->call, ARG_IFAIL) && i < found; i++)
    write_integer(l, ARG_IFAIL, i, 0);
  if (call_has(l->call, ARG_ISUPPZ) && found == n && l->op.range.kind != RANGE_VALUES)
    for (int64_t i = 0; i < 2 * n; i++)
      write_integer(l, ARG_ISUPPZ, i, i % 2 ? n : 1);
}

static spectrum_range read_range(lapack_call *l, int64_t n) {
  const char kind = read_letter(l, ARG_RANGE, "AIV");
  spectrum_range range = {.count = n};
  if (kind == 'V') {
    range = (spectrum_range){RANGE_VALUES, read_real(l, ARG_VL), read_real(l, ARG_VU), .count = n};
    l->is_work &= range.low < range.high;
  } else if (kind == 'I') {
    const int64_t first = read_size(l, ARG_IL), last = read_size(l, ARG_IU);
    range = (spectrum_range){RANGE_INDICES, .first = first - 1, .count = last - first + 1};
    l->is_work &= first <= last && last <= n;
  }
  return range;
}

void decode_syev(lapack_call *l) {
  const int64_t n = read_size(l, ARG_N);
  const bool wants_vectors = read_letter(l, ARG_JOBZ, "NV") == 'V';
  l->op.range = read_range(l, n);
  const view z = read_matrix(l, call_has(l->call, ARG_Z) ? ARG_Z : ARG_A, wants_vectors ? n : 0,
                             l->op.range.count);
  l->op.in.a = read_hermitian(l, ARG_A, n);
  l->op.out.w = read_reals(l, ARG_W, n);
  l->op.out.u = wants_vectors ? z : (view){};
  if (call_has(l->call, ARG_FOUND)) {
    l->op.out.scalar = read_integers(l, ARG_FOUND, 1);
    l->finish = wants_vectors ? describe_vectors : nullptr;
  }
  set_eigen_workspace(l, n, wants_vectors);
}

void decode_sygv(lapack_call *l) {
  decode_syev(l);
  l->op.itype = (int)min64(read_size(l, ARG_ITYPE), 4);
  l->is_work &= l->op.itype <= 3;
  l->op.in.b = read_hermitian(l, ARG_B, l->op.in.a.rows);
  l->op.out.b = read_triangle(l, ARG_B, l->op.in.a.rows);
}

/* No vendor gives left eigenvectors or condition numbers. With vectors, geevx leaves the Schur
 * form. */
void decode_geev(lapack_call *l) {
  const int64_t n = read_size(l, ARG_N);
  const bool is_complex = precision_is_complex(l->op.precision);
  const bool wants_left = read_letter(l, ARG_JOBVL, "NV") == 'V',
             wants_right = read_letter(l, ARG_JOBVR, "NV") == 'V';
  const view vr = read_matrix(l, ARG_VR, wants_right ? n : 0, n);
  read_matrix(l, ARG_VL, wants_left ? n : 0, n);
  l->op.in.a = read_matrix(l, ARG_A, n, n);
  l->op.out.w = read_vector(l, ARG_W, n);
  l->op.out.wi = is_complex ? (view){} : read_vector(l, ARG_WI, n);
  l->op.out.u = wants_right ? vr : (view){};
  l->op.balance = read_letter(l, ARG_BALANC, "BNPS");
  l->op.gebal = provider_function(
      l->provider, (const char *[]){"sgebal", "dgebal", "cgebal", "zgebal"}[l->op.precision]);
  l->least_lwork = is_complex ? 2 * n : (2 + wants_right + !call_has(l->call, ARG_BALANC)) * n;
  if (read_letter(l, ARG_SENSE, "NEVB") != 'N' || wants_left || !l->op.gebal)
    l->has_untaken_options = true;
  if (!call_has(l->call, ARG_BALANC))
    return;
  l->op.out.a = wants_right ? l->op.in.a : (view){};
  l->op.out.b = read_reals(l, ARG_SCALE, n);
  l->op.out.ilo = read_integers(l, ARG_ILO, 1);
  l->op.out.ihi = read_integers(l, ARG_IHI, 1);
  l->op.out.scalar = read_reals(l, ARG_ABNRM, 1);
}

static int64_t least_svd_workspace(const lapack_call *l, char jobu, char jobvt) {
  const int64_t mn = min64(l->op.in.a.rows, l->op.in.a.cols),
                mx = max64(l->op.in.a.rows, l->op.in.a.cols);
  const bool is_complex = precision_is_complex(l->op.precision),
             overwrites = jobu == 'O' || jobvt == 'O';
  if (call_has(l->call, ARG_JOBU))
    return is_complex ? 2 * mn + mx : max64(3 * mn + mx, 5 * mn);
  if (jobu == 'N')
    return is_complex ? 2 * mn + mx : 3 * mn + max64(mx, 7 * mn);
  if (is_complex)
    return (1 + overwrites) * mn * mn + 2 * mn + mx;
  return overwrites ? 3 * mn + max64(mx, 5 * mn * mn + 4 * mn) : 4 * mn * mn + 6 * mn + mx;
}

void decode_svd(lapack_call *l) {
  const int64_t m = read_size(l, ARG_M), n = read_size(l, ARG_N), shorter = min64(m, n);
  const bool is_gesvd = call_has(l->call, ARG_JOBU);
  char jobu = read_letter(l, is_gesvd ? ARG_JOBU : ARG_JOBZ, "NSAO"), jobvt = jobu;
  if (is_gesvd)
    jobvt = read_letter(l, ARG_JOBVT, "NSAO");
  else if (jobu == 'O') /* gesdd overwrites a with the larger factor */
    *(m >= n ? &jobvt : &jobu) = 'S';
  l->is_work &= jobu != 'O' || jobvt != 'O';
  l->op.in.a = read_matrix(l, ARG_A, m, n);
  l->op.out.w = read_reals(l, ARG_S, shorter);
  l->op.is_tiny_exact = is_gesvd;
  read_size(l, ARG_LDU); /* even an unused leading dimension must be positive */
  read_size(l, ARG_LDVT);
  if (jobu != 'N')
    l->op.out.u = read_matrix(l, jobu == 'O' ? ARG_A : ARG_U, m, jobu == 'A' ? m : shorter);
  if (jobvt != 'N')
    l->op.out.vt = read_matrix(l, jobvt == 'O' ? ARG_A : ARG_VT, jobvt == 'A' ? n : shorter, n);
  l->least_lwork = least_svd_workspace(l, jobu, jobvt);
  l->takes_best_lwork = true;
}
