/* From LAPACK's arguments to an op. Each family has a decoder, written with the readers below. */
#pragma once

#include "core/ops/lapack_op.h"
#include "fallback/provider/provider.h"
#include "shim/decode/call.h"

typedef struct lapack_call {
  const call *call;
  const provider *provider;
  lapack_op op;
  bool
      is_work; /* false if it is invalid, empty or a workspace query: all the provider's business */
  bool has_untaken_options; /* whether it is valid, but asks for what the GPU cannot give */
  int64_t least_lwork, least_lrwork, least_liwork; /* as LAPACK documents them */
  bool takes_best_lwork; /* whether the length that a query gives will do, even if it is less */
  /* Writes the outputs that are no part of the op, once that has succeeded. May be nullptr. */
  void (*finish)(const struct lapack_call *);
} lapack_call;

void decode_lapack(lapack_call *l, const call *c, const provider *library);

#define X(NAME, name)                                                                              \
  void decode_##name(lapack_call *l);                                                              \
  extern const lapack_routine lapack_##name;
LAPACK_FAMILIES(X)
#undef X

/* An argument that is not valid makes the call the provider's business. */

/* A dimension, which is positive. */
int64_t read_size(lapack_call *l, argument a);
/* A real scalar, which is not NaN. */
double read_real(lapack_call *l, argument a);
/* The letter in upper case, or the first choice if the routine has no such argument. */
char read_letter(lapack_call *l, argument a, const char *choices);
/* The argument `trans`. A real routine takes C for T. */
transpose read_trans(lapack_call *l, const char *choices);

/* With no leading dimension, its columns adjoin. */
view read_matrix(lapack_call *l, argument a, int64_t rows, int64_t cols);
/* The triangle that `uplo` and any `diag` give; and the same as half of a Hermitian matrix. */
view read_triangle(lapack_call *l, argument a, int64_t n);
view read_hermitian(lapack_call *l, argument a, int64_t n);

/* Vectors: of the routine's own type, of reals, and of integers. */
view read_vector(const lapack_call *l, argument a, int64_t length);
view read_reals(const lapack_call *l, argument a, int64_t length);
view read_integers(const lapack_call *l, argument a, int64_t length);

/* The `jpvt` of a pivoted QR, as an input and an output. A call that fixes a column is refused. */
void read_free_columns(lapack_call *l, int64_t n);
/* The `a` and `ipiv` of a symmetric or Hermitian indefinite routine, as inputs. */
void read_ldl(lapack_call *l);

/* What gelsd makes of its `rcond`. */
double gelsd_tolerance(precision p, double rcond);

void write_integer(const lapack_call *l, argument a, int64_t index, int64_t value);
