/* What each of NumPy's loops computes, as an op. They follow numpy/linalg/umath_linalg.cpp. */
#include "shim/decode/lapack.h"
#include "shim/numpy/gufunc.h"

#include <math.h>

/* A row-major c holds the transpose, and c' = b' a'. A single product reaches us through BLAS, with
 * no copy. So does a complex a a', which NumPy makes exactly symmetric. */
static void matmul(stack *s) {
  const view *v = s->operands;
  s->product = (blas_op){OP_PRODUCT, s->precision, 1, 0, v[0], v[1], v[2], s->count};
  if (v[2].trans) {
    s->product.a = view_mirror(v[1], SHAPE_SYMMETRIC);
    s->product.b = view_mirror(v[0], SHAPE_SYMMETRIC);
    s->product.c.trans = TRANS_N;
  }
  s->is_unsuited = s->count == 1 || (precision_is_complex(s->precision) && v[0].data == v[1].data &&
                                     v[0].trans != v[1].trans);
}

static lapack_op *begin(stack *s, const lapack_routine *routine) {
  s->op = (lapack_op){routine, s->precision, s->count, .in.a = s->operands[0]};
  return &s->op;
}

static void scratch(stack *s, view *output, element_type type, int64_t rows, int64_t cols) {
  *output = view_of(nullptr, rows, cols, rows, type);
  output->stride = rows * cols;
  s->scratch[s->scratch[0] != nullptr] = output;
}

/* For double precision, which is all that numpy.linalg computes in. */
static double *entry(const view *v, int64_t member, int64_t i, int64_t j) {
  const view one = view_tile(view_from(*v, member), i, 1, j, 1);
  return (double *)one.data;
}

static double complex get(const view *v, int64_t member, int64_t i, int64_t j) {
  const double *x = entry(v, member, i, j);
  return __builtin_complex(x[0], v->type == TYPE_Z ? x[1] : 0.0);
}

static void put(const view *v, int64_t member, int64_t i, int64_t j, double complex value) {
  memcpy(entry(v, member, i, j), &value, v->size);
}

static void solve(stack *s) {
  begin(s, &lapack_gesv)->in.b = s->operands[1];
  s->op.out.b = s->operands[2];
}

static void inv(stack *s) { begin(s, &lapack_gesv)->out.b = s->operands[1]; }

/* The logarithm of the determinant's modulus, from U's diagonal. */
static double log_determinant(const stack *s, int64_t member, double complex *sign) {
  const int32_t *pivots = (const int32_t *)view_matrix(&s->op.out.ipiv, member);
  double sum = 0;
  *sign = 1;
  for (int64_t i = 0; i < s->op.out.w.rows; i++) {
    const double complex u = get(&s->op.out.w, member, i, 0);
    const double size = cabs(u);
    *sign *= (pivots[i] == i + 1 ? u : -u) / size;
    sum += log(size);
  }
  return sum;
}

static void finish_slogdet(const stack *s, int64_t member) {
  double complex sign;
  put(&s->operands[2], member, 0, 0, log_determinant(s, member, &sign));
  put(&s->operands[1], member, 0, 0, sign);
}

static void finish_det(const stack *s, int64_t member) {
  double complex sign;
  const double size = exp(log_determinant(s, member, &sign));
  put(&s->operands[1], member, 0, 0,
      precision_is_complex(s->precision) ? sign * (double complex)size : creal(sign) * size);
}

static void slogdet(stack *s) {
  lapack_op *op = begin(s, &lapack_getrf);
  scratch(s, &op->out.w, op->in.a.type, op->in.a.rows, 1);
  scratch(s, &op->out.ipiv, TYPE_INT32, op->in.a.rows, 1);
  s->finish = finish_slogdet;
}

static void det(stack *s) {
  slogdet(s);
  s->finish = finish_det;
}

static void read_half(lapack_op *op, bool upper) {
  view *a = &op->in.a;
  a->shape = precision_is_complex(op->precision) ? SHAPE_HERMITIAN : SHAPE_SYMMETRIC;
  a->upper = upper != (a->trans != TRANS_N);
}

/* The output is full, so it gets zeros beside the factor. */
static void cholesky_lo(stack *s) {
  begin(s, &lapack_potrf)->out.a = s->operands[1];
  read_half(&s->op, false);
}

static void cholesky_up(stack *s) {
  cholesky_lo(s);
  read_half(&s->op, true);
}

static void eigh_lo(stack *s) {
  lapack_op *op = begin(s, &lapack_syev);
  op->out.w = s->operands[1];
  op->out.u = s->operands[2];
  op->range.count = op->in.a.rows;
  read_half(op, false);
}

static void eigh_up(stack *s) {
  eigh_lo(s);
  read_half(&s->op, true);
}

static void svd_values(stack *s) { begin(s, &lapack_svd)->out.w = s->operands[1]; }

static void svd(stack *s) {
  begin(s, &lapack_svd)->out.u = s->operands[1];
  s->op.out.w = s->operands[2];
  s->op.out.vt = s->operands[3];
}

/* The factors overwrite the input. */
static void qr_raw(stack *s) {
  begin(s, &lapack_geqrf)->out.a = s->operands[0];
  s->op.out.tau = s->operands[1];
  s->is_unsuited = !s->op.out.a.stride;
}

static void qr_form(stack *s) {
  const view *v = s->operands;
  const int64_t m = view_height(&v[0]), k = view_height(&v[1]);
  view *a = &begin(s, &lapack_orgqr)->in.a;
  *a = view_tile(*a, 0, m, 0, k);
  a->shape = SHAPE_TRIANGULAR;
  a->upper = a->trans != TRANS_N;
  a->unit = true;
  s->op.in.tau = v[1];
  s->op.out.a = v[2];
  s->is_unsuited = k != min64(m, view_width(&v[0]));
}

/* The solutions lie above the residuals, whose squares are given only if the rank is full. */
static void finish_lstsq(const stack *s, int64_t member) {
  const view *v = s->operands, *b = &s->op.out.b;
  const int64_t m = view_height(&v[0]), n = view_width(&v[0]);
  const bool has_residuals = m >= n && *(const int32_t *)v[5].data == n;
  for (int64_t j = 0; j < b->cols; j++) {
    double squares = 0;
    for (int64_t i = 0; i < b->rows; i++) {
      const double complex x = get(b, member, i, j);
      if (i < n)
        put(&v[3], member, i, j, x);
      else
        squares += creal(x) * creal(x) + cimag(x) * cimag(x);
    }
    put(&v[4], member, j, 0, has_residuals ? squares : NAN);
  }
}

static void lstsq(stack *s) {
  const view *v = s->operands;
  lapack_op *op = begin(s, &lapack_gelsd);
  const double rcond = *(const double *)v[2].data;
  op->in.b = v[1];
  scratch(s, &op->out.b, v[0].type, max64(v[0].rows, v[0].cols), view_width(&v[1]));
  op->out.scalar = v[5];
  op->out.w = v[6];
  op->tolerance = gelsd_tolerance(s->precision, rcond);
  op->is_tiny_exact = true;
  s->finish = finish_lstsq;
  s->is_unsuited = s->count > 1 || isnan(rcond);
}

#define LSTSQ "(m,n),(m,nrhs),()->(n,nrhs),(nrhs),(),"
const gufunc gufuncs[] = {
    {"matmul", "(n?,k),(k,m?)->(n?,m?)", "TTT", "gemm_batch_strided", "gemm_batch_strided",
     .decode = matmul},
    {"solve", "(m,m),(m,n)->(m,n)", "TTT", "gesv", "gesv", .decode = solve},
    {"solve1", "(m,m),(m)->(m)", "TTT", "gesv", "gesv", .decode = solve},
    {"inv", "(m, m)->(m, m)", "TT", "gesv", "gesv", .decode = inv},
    {"det", "(m,m)->()", "TT", "getrf", "getrf", .decode = det},
    {"slogdet", "(m,m)->(),()", "TTR", "getrf", "getrf", .decode = slogdet},
    {"cholesky_lo", "(m,m)->(m,m)", "TT", "potrf", "potrf", .decode = cholesky_lo},
    {"cholesky_up", "(m,m)->(m,m)", "TT", "potrf", "potrf", .decode = cholesky_up},
    {"eigh_lo", "(m,m)->(m),(m,m)", "TRT", "syevd", "heevd", .decode = eigh_lo},
    {"eigh_up", "(m,m)->(m),(m,m)", "TRT", "syevd", "heevd", .decode = eigh_up},
    {"eigvalsh_lo", "(m,m)->(m)", "TR", "syevd", "heevd", .decode = eigh_lo},
    {"eigvalsh_up", "(m,m)->(m)", "TR", "syevd", "heevd", .decode = eigh_up},
    {"svd", "(m,n)->(p)", "TR", "gesdd", "gesdd", svd_values, "svd_m", "(m,n)->(m)"},
    {"svd_s", "(m,n)->(m,p),(p),(p,n)", "TTRT", "gesdd", "gesdd", svd, "svd_m_s",
     "(m,n)->(m,m),(m),(m,n)"},
    {"svd_f", "(m,n)->(m,m),(p),(n,n)", "TTRT", "gesdd", "gesdd", svd, "svd_m_f",
     "(m,n)->(m,m),(m),(n,n)"},
    {"qr_r_raw", "(m,n)->(p)", "TT", "geqrf", "geqrf", qr_raw, "qr_r_raw_m", "(m,n)->(m)"},
    {"qr_reduced", "(m,n),(k)->(m,k)", "TTT", "orgqr", "ungqr", .decode = qr_form},
    {"qr_complete", "(m,n),(n)->(m,m)", "TTT", "orgqr", "ungqr", .decode = qr_form},
    {"lstsq", LSTSQ "(p)", "TTRTRIR", "gelsd", "gelsd", lstsq, "lstsq_m", LSTSQ "(m)"},
    {}};
