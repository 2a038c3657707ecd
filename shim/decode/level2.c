/* From the arguments of gemv, symv, hemv, trmv and trsv to an op. */
#include "shim/decode/level2.h"

#include <math.h>

static bool read_vector(const call *c, argument data, argument increment, strided_vector *v) {
  *v = (strided_vector){(char *)call_word(c, data), call_integer(c, increment)};
  return v->lowest && v->increment && v->increment > INT32_MIN && v->increment <= INT32_MAX;
}

static bool read_scalar(const call *c, argument a, double complex *value) {
  return !call_has(c, a) ||
         (call_scalar(c, a, value) && isfinite(creal(*value)) && isfinite(cimag(*value)));
}

static int read_flag(const call *c, argument a, int otherwise) {
  return call_has(c, a) ? call_flag(c, a) : otherwise;
}

static shape shape_of(family f) {
  return f == FAMILY_GEMV   ? SHAPE_FULL
         : f == FAMILY_SYMV ? SHAPE_SYMMETRIC
         : f == FAMILY_HEMV ? SHAPE_HERMITIAN
                            : SHAPE_TRIANGULAR;
}

bool decode_level2(const call *c, level2_op *o) {
  const signature *s = c->signature;
  const int layout = read_flag(c, ARG_LAYOUT, 1), uplo = read_flag(c, ARG_UPLO, 0),
            trans = read_flag(c, ARG_TRANSA, TRANS_N), diag = read_flag(c, ARG_DIAG, 0);
  const bool row_major = layout == 0, is_complex = precision_is_complex(s->precision);
  const int64_t n = call_integer(c, ARG_N), m = call_has(c, ARG_M) ? call_integer(c, ARG_M) : n;
  *o = (level2_op){.kind = s->family == FAMILY_TRSV ? OP_SOLVE : OP_PRODUCT,
                   .precision = s->precision,
                   .alpha = 1,
                   .a = view_of((void *)call_word(c, ARG_A), row_major ? n : m, row_major ? m : n,
                                call_integer(c, ARG_LDA), precision_type(s->precision))};
  view *a = &o->a;
  a->shape = shape_of(s->family);
  a->upper = a->shape != SHAPE_FULL && (uplo == 0) != row_major;
  a->unit = diag == 1;
  a->trans = (uint8_t)(trans == TRANS_C && !is_complex ? TRANS_T : trans);
  /* Row-major storage holds the transpose, which for a Hermitian matrix is its conjugate. */
  if (row_major) {
    o->is_conjugated = a->trans == TRANS_C || a->shape == SHAPE_HERMITIAN;
    a->trans = call_has(c, ARG_TRANSA) && !a->trans ? TRANS_T : TRANS_N;
  }
  const bool has_y = call_has(c, ARG_Y);
  return min64(min64(layout, uplo), min64(trans, diag)) >= 0 && m > 0 && n > 0 && a->data &&
         a->ld >= a->rows && read_vector(c, ARG_X, ARG_INCX, &o->x) &&
         read_vector(c, has_y ? ARG_Y : ARG_X, has_y ? ARG_INCY : ARG_INCX, &o->y) &&
         read_scalar(c, ARG_ALPHA, &o->alpha) && read_scalar(c, ARG_BETA, &o->beta) &&
         o->alpha != 0;
}
