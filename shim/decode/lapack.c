/* From LAPACK's arguments to a task. */
#include "shim/decode/lapack.h"
#include "fortran/convention.h"

typedef struct {
  const call *call;
  bool valid;
} decoder;

static int64_t read_integer(decoder *d, argument a, int64_t otherwise, int64_t least) {
  const int64_t value = call_has(d->call, a) ? call_integer(d->call, a) : otherwise;
  d->valid &= value >= least;
  return value;
}

/* The letter in upper case, or the first choice if the routine has no such argument. */
static char read_letter(decoder *d, argument a, const char *choices) {
  const int index =
      call_has(d->call, a) ? fortran_flag(*(const char *)call_word(d->call, a), choices) : 0;
  d->valid &= index >= 0;
  return choices[index < 0 ? 0 : index];
}

static view read_matrix(decoder *d, argument a, int64_t rows, int64_t cols) {
  return (view){.data = (char *)call_word(d->call, a),
                .rows = rows,
                .cols = cols,
                .ld = read_integer(d, a + ARG_LDA - ARG_A, 0, max64(1, rows)),
                .size = (uint8_t)precision_size(d->call->signature->precision)};
}

static view read_triangle(decoder *d, argument a, int64_t n) {
  view v = read_matrix(d, a, n, n);
  v.shape = SHAPE_TRIANGULAR;
  v.upper = read_letter(d, ARG_UPLO, "UL") == 'U';
  v.unit = read_letter(d, ARG_DIAG, "NU") == 'U';
  return v;
}

static view read_values(const decoder *d, int64_t count, bool is_real) {
  const precision p = d->call->signature->precision;
  return (view){.data = (char *)call_word(d->call, ARG_VALUES),
                .rows = count,
                .cols = 1,
                .ld = count,
                .size = (uint8_t)precision_size(is_real ? precision_is_double(p) : p)};
}

/* Returns whether the whole spectrum is wanted. */
static bool read_eigen(decoder *d, task *t, int64_t n) {
  const bool vectors = read_letter(d, ARG_JOB, "NV") == 'V',
             has_range = call_has(d->call, ARG_RANGE);
  t->values = read_values(d, n, true);
  t->form = (int)read_integer(d, ARG_FORM, 1, 1);
  d->valid &= t->form <= 3;
  if (t->kind == TASK_SYGV)
    t->b = read_triangle(d, ARG_B, n);
  if (vectors || has_range)
    t->u = read_matrix(d, has_range ? ARG_B : ARG_A, vectors ? n : 0, n);
  t->u = vectors ? t->u : (view){0};
  const char range = read_letter(d, ARG_RANGE, "AIV");
  return range == 'A' ||
         (range == 'I' && call_integer(d->call, ARG_IL) == 1 && call_integer(d->call, ARG_IU) == n);
}

static void read_svd(decoder *d, task *t, int64_t m, int64_t n) {
  const int64_t shorter = min64(m, n);
  char left = read_letter(d, ARG_JOB, "NSAO"), right = left;
  if (call_has(d->call, ARG_JOB_VT))
    right = read_letter(d, ARG_JOB_VT, "NSAO");
  else if (left == 'O') /* gesdd overwrites a with the larger factor */
    *(m >= n ? &right : &left) = 'S';
  d->valid &= left != 'O' || right != 'O';
  t->values = read_values(d, shorter, true);
  read_matrix(d, ARG_B, 0, 0); /* even an unused leading dimension must be positive */
  read_matrix(d, ARG_C, 0, 0);
  if (left != 'N')
    t->u = read_matrix(d, left == 'O' ? ARG_A : ARG_B, m, left == 'A' ? m : shorter);
  if (right != 'N')
    t->vt = read_matrix(d, right == 'O' ? ARG_A : ARG_C, right == 'A' ? n : shorter, n);
}

static void read_reflectors(decoder *d, task *t, int64_t m, int64_t n, int64_t k) {
  if (t->kind == TASK_ORMQR) {
    t->right = read_letter(d, ARG_SIDE, "LR") == 'R';
    d->valid &= read_letter(d, ARG_TRANSA, precision_is_complex(t->precision) ? "NC" : "NT") != 0;
    t->b = read_matrix(d, ARG_B, m, n);
    t->a = read_matrix(d, ARG_A, t->right ? n : m, k);
  } else
    t->a = read_matrix(d, ARG_A, m, n);
  t->values = read_values(d, t->kind == TASK_GEQRF ? min64(m, n) : k, false);
  d->valid &= t->kind == TASK_GEQRF || (k <= t->a.cols && t->a.cols <= t->a.rows);
}

task_standing task_decode(const call *c, task *t) {
  decoder d = {c, true};
  *t = (task){.kind = c->signature->task_kind, .precision = c->signature->precision};
  const int64_t n = read_integer(&d, ARG_N, 1, 1), m = read_integer(&d, ARG_M, n, 1);
  const int64_t k = read_integer(&d, ARG_K, 1, 1);
  const char trans = read_letter(&d, ARG_TRANSA, "NTC");
  t->trans = trans == 'N'                                         ? TRANS_N
             : trans == 'C' && precision_is_complex(t->precision) ? TRANS_C
                                                                  : TRANS_T;
  bool is_whole = true;
  if (t->kind >= TASK_GEQRF && t->kind <= TASK_ORMQR)
    read_reflectors(&d, t, m, n, k);
  else {
    t->a = call_has(c, ARG_UPLO) ? read_triangle(&d, ARG_A, n) : read_matrix(&d, ARG_A, m, n);
    if (t->kind == TASK_SVD)
      read_svd(&d, t, m, n);
    else if (call_has(c, ARG_JOB))
      is_whole = read_eigen(&d, t, n);
    else if (call_has(c, ARG_B))
      t->b = read_matrix(&d, ARG_B, n, k);
  }
  read_integer(&d, ARG_LWORK, 1, 1);
  read_integer(&d, ARG_LRWORK, 1, 1);
  read_integer(&d, ARG_LIWORK, 1, 1);
  return !d.valid ? TASK_IS_NO_WORK : is_whole ? TASK_IS_VALID : TASK_IS_PARTIAL;
}

static void least_for_eigen(const call *c, const task *t, int64_t least[3]) {
  const int64_t n = t->a.rows;
  const bool is_complex = precision_is_complex(t->precision), vectors = t->u.rows > 0;
  if (call_has(c, ARG_RANGE)) {
    least[0] = is_complex ? 2 * n : 26 * n;
    least[1] = 24 * n;
    least[2] = 10 * n;
  } else if (!call_has(c, ARG_LIWORK))
    least[0] = is_complex ? 2 * n - 1 : 3 * n - 1;
  else if (n > 1) {
    least[0] = is_complex ? (vectors ? 2 * n + n * n : n + 1)
               : vectors  ? 1 + 6 * n + 2 * n * n
                          : 2 * n + 1;
    least[1] = vectors ? 1 + 5 * n + 2 * n * n : n;
    least[2] = vectors ? 3 + 5 * n : 1;
  }
}

static int64_t least_for_svd(const call *c, const task *t) {
  const int64_t mn = min64(t->a.rows, t->a.cols), mx = max64(t->a.rows, t->a.cols);
  const bool is_complex = precision_is_complex(t->precision);
  const bool overwrites = t->u.data == t->a.data || t->vt.data == t->a.data;
  if (call_has(c, ARG_JOB_VT))
    return is_complex ? 2 * mn + mx : max64(3 * mn + mx, 5 * mn);
  if (!t->u.rows)
    return is_complex ? 2 * mn + mx : 3 * mn + max64(mx, 7 * mn);
  if (is_complex)
    return (1 + overwrites) * mn * mn + 2 * mn + mx;
  return overwrites ? 3 * mn + max64(mx, 5 * mn * mn + 4 * mn) : 4 * mn * mn + 6 * mn + mx;
}

void task_least_workspace(const call *c, const task *t, int64_t least[3]) {
  least[0] = least[1] = least[2] = 1;
  if (t->kind == TASK_SVD)
    least[0] = least_for_svd(c, t);
  else if (t->kind == TASK_SYEV || t->kind == TASK_SYGV)
    least_for_eigen(c, t, least);
  else
    least[0] = t->kind != TASK_ORMQR ? t->a.cols : t->right ? t->b.rows : t->b.cols;
}
