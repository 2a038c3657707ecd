/* Where each argument of a routine lies, under one calling convention. Made from routines.txt. */
#pragma once

#include "core/ops/lapack_op.h"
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
  FAMILY_COPY,
  FAMILY_LAPACK,    /* with a `task_kind` */
  FAMILY_FORWARDED, /* only passed on, so its arguments are not listed */
} family;

/* In the order of offblas_status, whose values name them. */
typedef enum {
  ARG_NONE,
  ARG_LAYOUT,
  ARG_SIDE,
  ARG_UPLO,
  ARG_TRANSA,
  ARG_DIAG,
  ARG_M,
  ARG_N,
  ARG_K,
  ARG_ALPHA,
  ARG_A,
  ARG_LDA,
  ARG_STRIDE_A,
  ARG_B,
  ARG_LDB,
  ARG_STRIDE_B,
  ARG_BETA,
  ARG_C,
  ARG_LDC,
  ARG_STRIDE_C,
  ARG_BATCH,
  ARG_TRANSB,
  ARG_GROUP_COUNT,
  ARG_GROUP_SIZE,
  ARG_JOB,
  ARG_JOB_VT,
  ARG_RANGE,
  ARG_FORM,
  ARG_PIVOTS,
  ARG_VALUES,
  ARG_VL,
  ARG_VU,
  ARG_IL,
  ARG_IU,
  ARG_ABSTOL,
  ARG_FOUND,
  ARG_SUPPORT,
  ARG_WORK,
  ARG_LWORK,
  ARG_RWORK,
  ARG_LRWORK,
  ARG_IWORK,
  ARG_LIWORK,
  ARG_INFO,
  ARGS
} argument;

typedef struct {
  uint8_t routine; /* in routine_names */
  uint8_t family, task_kind, precision, convention;
  uint8_t words; /* integer words, with Fortran's hidden lengths */
  bool real_alpha, real_beta, has_lists;
  uint8_t position[ARGS]; /* from 1, or 0 if the routine has no such argument */
  uint8_t slot[ARGS];     /* in frame.words, or for a real scalar by value in frame.vectors */
} signature;

extern const signature signatures[SIGNATURES];
extern const char routine_names[ROUTINES][24];
