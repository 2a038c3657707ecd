/* The decoders of factorisations, and of the solves and inverses that use them. */
#include "shim/decode/lapack.h"

static void read_right_hand_sides(lapack_call *l, int64_t rows) {
  l->op.in.b = l->op.out.b = read_matrix(l, ARG_B, rows, read_size(l, ARG_NRHS));
}

static void read_to_factor(lapack_call *l, int64_t m, int64_t n) {
  l->op.in.a = l->op.out.a = read_matrix(l, ARG_A, m, n);
  l->op.out.ipiv = read_integers(l, ARG_IPIV, min64(m, n));
}

static int64_t read_lu(lapack_call *l) {
  const int64_t n = read_size(l, ARG_N);
  l->op.in.a = read_matrix(l, ARG_A, n, n);
  l->op.in.ipiv = read_integers(l, ARG_IPIV, n);
  return n;
}

void decode_getrf(lapack_call *l) { read_to_factor(l, read_size(l, ARG_M), read_size(l, ARG_N)); }

void decode_gesv(lapack_call *l) {
  const int64_t n = read_size(l, ARG_N);
  read_to_factor(l, n, n);
  read_right_hand_sides(l, n);
}

void decode_getrs(lapack_call *l) {
  l->op.trans = read_trans(l, "NTC");
  read_right_hand_sides(l, read_lu(l));
}

void decode_getri(lapack_call *l) {
  l->least_lwork = read_lu(l);
  l->op.out.a = l->op.in.a;
}

void decode_potrf(lapack_call *l) {
  const int64_t n = read_size(l, ARG_N);
  l->op.in.a = read_hermitian(l, ARG_A, n);
  l->op.out.a = read_triangle(l, ARG_A, n);
}

void decode_posv(lapack_call *l) {
  decode_potrf(l);
  read_right_hand_sides(l, l->op.in.a.rows);
}

void decode_trtrs(lapack_call *l) {
  l->op.trans = read_trans(l, "NTC");
  l->op.in.a = read_triangle(l, ARG_A, read_size(l, ARG_N));
  read_right_hand_sides(l, l->op.in.a.rows);
}

void decode_potrs(lapack_call *l) { decode_trtrs(l); }

void decode_trtri(lapack_call *l) {
  l->op.in.a = l->op.out.a = read_triangle(l, ARG_A, read_size(l, ARG_N));
}

void decode_potri(lapack_call *l) {
  decode_trtri(l);
  l->op.out.a = read_hermitian(l, ARG_A, l->op.in.a.rows);
}

void decode_sytrs(lapack_call *l) {
  read_ldl(l);
  if (call_has(l->call, ARG_B))
    read_right_hand_sides(l, l->op.in.a.rows);
}

/* Also sysv. */
void decode_sytrf(lapack_call *l) {
  decode_sytrs(l);
  l->op.out.a = read_triangle(l, ARG_A, l->op.in.a.rows);
  l->op.out.ipiv = l->op.in.ipiv;
  l->op.in.ipiv = (view){};
}

void decode_geqrf(lapack_call *l) {
  const int64_t m = read_size(l, ARG_M), n = read_size(l, ARG_N);
  l->op.in.a = l->op.out.a = read_matrix(l, ARG_A, m, n);
  l->op.out.tau = read_vector(l, ARG_TAU, min64(m, n));
  l->least_lwork = n;
}

void decode_geqp3(lapack_call *l) {
  decode_geqrf(l);
  const int64_t n = l->op.in.a.cols;
  read_free_columns(l, n);
  l->least_lwork = (precision_is_complex(l->op.precision) ? n : 3 * n) + 1;
}

/* The triangles of k reflectors, side by side. */
static view read_block_triangles(lapack_call *l, int64_t k) {
  const int64_t nb = read_size(l, ARG_NB);
  l->is_work &= nb <= k;
  return read_matrix(l, ARG_T, nb, k);
}

void decode_geqrt(lapack_call *l) {
  const int64_t m = read_size(l, ARG_M), n = read_size(l, ARG_N);
  l->op.in.a = l->op.out.a = read_matrix(l, ARG_A, m, n);
  l->op.out.t = read_block_triangles(l, min64(m, n));
}

/* k reflectors of that length, which lie below the diagonal. */
static void read_reflectors(lapack_call *l, int64_t length) {
  const int64_t k = read_size(l, ARG_K);
  l->is_work &= k <= length;
  l->op.in.a = read_matrix(l, ARG_A, length, k);
  l->op.in.a.shape = SHAPE_TRIANGULAR;
  l->op.in.a.unit = true;
  l->op.in.tau = call_has(l->call, ARG_T) ? read_block_triangles(l, k) : read_vector(l, ARG_TAU, k);
}

void decode_orgqr(lapack_call *l) {
  const int64_t m = read_size(l, ARG_M), n = read_size(l, ARG_N);
  read_reflectors(l, m);
  l->is_work &= l->op.in.a.cols <= n && n <= m;
  l->op.out.a = read_matrix(l, ARG_A, m, n);
  l->least_lwork = n;
}

void decode_ormqr(lapack_call *l) {
  const int64_t m = read_size(l, ARG_M), n = read_size(l, ARG_N);
  l->op.right = read_letter(l, ARG_SIDE, "LR") == 'R';
  l->op.trans = read_trans(l, precision_is_complex(l->op.precision) ? "NC" : "NT");
  read_reflectors(l, l->op.right ? n : m);
  l->op.in.b = l->op.out.b = read_matrix(l, ARG_C, m, n);
  l->least_lwork = l->op.right ? m : n;
}
