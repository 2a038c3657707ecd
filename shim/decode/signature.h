/* Where each argument of a routine lies, under one calling convention. Made from routines.txt. */
#pragma once

#include "arguments.h"
#include "core/ops/blas_op.h"
#include "fallback/provider/symbol.h"

typedef enum {
  FAMILY_GEMM,
  FAMILY_GEMMT,
  FAMILY_SYMM,
  FAMILY_HEMM,
  FAMILY_SYRK,
  FAMILY_HERK,
  FAMILY_SYR2K,
  FAMILY_HER2K,
  FAMILY_TRMM,
  FAMILY_TRSM,
  FAMILY_GEMV,
  FAMILY_SYMV,
  FAMILY_HEMV,
  FAMILY_TRMV,
  FAMILY_TRSV,
  FAMILY_LAPACK,    /* with a `lapack_family` */
  FAMILY_FORWARDED, /* only passed on, so its arguments are not listed */
} family;

typedef enum {
#define X(NAME, name) LAPACK_##NAME,
  LAPACK_FAMILIES(X)
#undef X
} lapack_family;

typedef struct {
  uint16_t routine; /* in routine_names */
  uint8_t family, lapack_family, precision, convention;
  uint8_t words; /* integer words, with Fortran's hidden lengths */
  bool real_alpha, real_beta, has_lists, is_from_r;
  uint8_t position[ARGS]; /* from 1, or 0 if the routine has no such argument */
  uint8_t slot[ARGS];     /* in frame.words, or for a real scalar by value in frame.vectors */
} signature;

static inline bool signature_is_level2(const signature *s) {
  return s->position[ARG_A] && s->position[ARG_INCX];
}

extern const signature signatures[SIGNATURES];
extern const char routine_names[ROUTINES][24];

/* For each argument, or 0: its leading dimension, its stride, and the offblas_status that names it.
 */
extern const uint8_t argument_ld[ARGS], argument_stride[ARGS], argument_status[ARGS];
