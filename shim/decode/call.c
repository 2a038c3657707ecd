#include "shim/decode/call.h"
#include "core/host/dyncall.h"
#include "fortran/convention.h"

static bool is_fortran(const call *c) { return c->signature->convention == CONVENTION_FORTRAN; }

/* A grouped batch gives an array for each argument but these two. */
static bool is_array(const call *c, argument a) {
  return call_has(c, ARG_GROUP_COUNT) && a != ARG_GROUP_COUNT && a != ARG_LAYOUT;
}

int64_t call_integer(const call *c, argument a) {
  const uint64_t word = call_word(c, a);
  if (!is_fortran(c) && !is_array(c, a))
    return c->is_64 ? (int64_t)word : (int32_t)word;
  return word ? fortran_integer((const void *)word, is_array(c, a) ? c->group : 0, c->is_64) : -1;
}

int call_flag(const call *c, argument a) {
  static const struct {
    char letters[4];
    int first_value;
  } flags[ARGS] = {
      [ARG_LAYOUT] = {"RC", CBLAS_ROW_MAJOR}, [ARG_SIDE] = {"LR", CBLAS_LEFT},
      [ARG_UPLO] = {"UL", CBLAS_UPPER},       [ARG_TRANSA] = {"NTC", CBLAS_NO_TRANS},
      [ARG_DIAG] = {"NU", CBLAS_NON_UNIT},    [ARG_TRANSB] = {"NTC", CBLAS_NO_TRANS},
  };
  const uint64_t word = call_word(c, a);
  if (!word)
    return -1;
  if (is_fortran(c))
    return fortran_flag(((const char *)word)[c->group], flags[a].letters);
  const uint32_t value = is_array(c, a) ? ((const uint32_t *)word)[c->group] : (uint32_t)word;
  const uint32_t choice = value - (uint32_t)flags[a].first_value;
  return choice < 3 && flags[a].letters[choice] ? (int)choice : -1;
}

bool call_scalar(const call *c, argument a, double complex *value) {
  const signature *s = c->signature;
  const bool is_real =
      !precision_is_complex(s->precision) || (a == ARG_ALPHA ? s->real_alpha : s->real_beta);
  const bool by_value = is_real && !is_fortran(c) && !is_array(c, a);
  const void *at = by_value ? &c->frame->vectors[s->slot[a]] : (const void *)call_word(c, a);
  if (!at)
    return false;
  const int64_t index = c->group * (is_real ? 1 : 2);
  const double *f64 = at;
  const float *f32 = at;
  if (precision_is_double(s->precision))
    *value = __builtin_complex(f64[index], is_real ? 0 : f64[index + 1]);
  else
    *value = __builtin_complex((double)f32[index], is_real ? 0 : (double)f32[index + 1]);
  return true;
}
