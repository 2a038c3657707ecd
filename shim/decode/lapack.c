#include "shim/decode/lapack.h"
#include "fortran/convention.h"

#include <math.h>

int64_t read_size(lapack_call *l, argument a) {
  const int64_t value = call_integer(l->call, a);
  l->is_work &= value > 0;
  return max64(value, 1);
}

double read_real(lapack_call *l, argument a) {
  const void *at = (const void *)call_word(l->call, a);
  const double value = !at                                    ? NAN
                       : precision_is_double(l->op.precision) ? *(const double *)at
                                                              : *(const float *)at;
  l->is_work &= !isnan(value);
  return value;
}

char read_letter(lapack_call *l, argument a, const char *choices) {
  const int index =
      call_has(l->call, a) ? fortran_flag(*(const char *)call_word(l->call, a), choices) : 0;
  l->is_work &= index >= 0;
  return choices[index < 0 ? 0 : index];
}

transpose read_trans(lapack_call *l, const char *choices) {
  const char letter = read_letter(l, ARG_TRANS, choices);
  return letter == 'N'                                            ? TRANS_N
         : letter == 'C' && precision_is_complex(l->op.precision) ? TRANS_C
                                                                  : TRANS_T;
}

view read_matrix(lapack_call *l, argument a, int64_t rows, int64_t cols) {
  const int64_t ld = call_has(l->call, argument_ld[a]) ? read_size(l, argument_ld[a]) : rows;
  l->is_work &= ld >= rows;
  return view_of((void *)call_word(l->call, a), rows, cols, ld, precision_type(l->op.precision));
}

view read_triangle(lapack_call *l, argument a, int64_t n) {
  view v = read_matrix(l, a, n, n);
  v.shape = SHAPE_TRIANGULAR;
  v.upper = read_letter(l, ARG_UPLO, "UL") == 'U';
  v.unit = read_letter(l, ARG_DIAG, "NU") == 'U';
  return v;
}

view read_hermitian(lapack_call *l, argument a, int64_t n) {
  view v = read_triangle(l, a, n);
  v.shape = precision_is_complex(l->op.precision) ? SHAPE_HERMITIAN : SHAPE_SYMMETRIC;
  return v;
}

static view vector_of(const lapack_call *l, argument a, int64_t length, element_type type) {
  return view_of((void *)call_word(l->call, a), length, 1, length, type);
}

view read_vector(const lapack_call *l, argument a, int64_t length) {
  return vector_of(l, a, length, precision_type(l->op.precision));
}

view read_reals(const lapack_call *l, argument a, int64_t length) {
  return vector_of(l, a, length, precision_real_type(l->op.precision));
}

view read_integers(const lapack_call *l, argument a, int64_t length) {
  return vector_of(l, a, length, l->call->is_64 ? TYPE_INT64 : TYPE_INT32);
}

void read_free_columns(lapack_call *l, int64_t n) {
  l->op.in.ipiv = l->op.out.ipiv = read_integers(l, ARG_JPVT, n);
  for (int64_t i = 0; l->is_work && i < n; i++)
    if (fortran_integer(l->op.in.ipiv.data, i, l->call->is_64))
      l->has_untaken_options = true;
}

void read_ldl(lapack_call *l) {
  const int64_t n = read_size(l, ARG_N);
  l->op.in.a = read_triangle(l, ARG_A, n);
  l->op.in.a.shape =
      routine_names[l->call->signature->routine][1] == 'h' ? SHAPE_HERMITIAN : SHAPE_SYMMETRIC;
  l->op.in.ipiv = read_integers(l, ARG_IPIV, n);
}

void write_integer(const lapack_call *l, argument a, int64_t index, int64_t value) {
  fortran_store((void *)call_word(l->call, a), index, l->call->is_64, value);
}

void decode_lapack(lapack_call *l, const call *c, const provider *library) {
  static const struct {
    void (*decode)(lapack_call *);
    const lapack_routine *routine;
  } families[] = {
#define X(NAME, name) [LAPACK_##NAME] = {decode_##name, &lapack_##name},
      LAPACK_FAMILIES(X)
#undef X
  };
  static const argument lengths[] = {ARG_LWORK, ARG_LRWORK, ARG_LIWORK};
  const signature *s = c->signature;
  *l = (lapack_call){
      c, library, {families[s->lapack_family].routine, s->precision, .batch = 1}, .is_work = true};
  for (int i = 0; i < COUNT_OF(lengths); i++)
    if (call_has(c, lengths[i]))
      read_size(l, lengths[i]);
  if (l->is_work)
    families[s->lapack_family].decode(l);
}
