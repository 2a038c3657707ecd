/* A LAPACK call as a value, as an op is a level-3 call. */
#pragma once

#include "core/ops/blas_op.h"

typedef enum {
  TASK_GETRF,
  TASK_GETRS,
  TASK_GESV,
  TASK_GETRI,
  TASK_POTRF,
  TASK_POTRS,
  TASK_POSV,
  TASK_POTRI,
  TASK_TRTRS,
  TASK_TRTRI,
  TASK_GEQRF,
  TASK_ORGQR,
  TASK_ORMQR,
  TASK_SYEV,
  TASK_SYGV,
  TASK_SVD,
  TASK_KINDS
} task_kind;

/* No dimension is 0. A view that the task lacks has no rows. */
typedef struct {
  task_kind kind;
  precision precision;
  view a;      /* a triangle has SHAPE_TRIANGULAR, whatever it stands for */
  view b;      /* right-hand sides, what Q multiplies, or the second matrix of a pencil */
  view u, vt;  /* where left singular vectors or eigenvectors go, and right ones: perhaps into a */
  view values; /* the reflectors' scalars, eigenvalues or singular values, as one column */
  int32_t *pivots; /* from 1 */
  transpose trans;
  bool right;
  int form; /* of a generalised eigenproblem: 1, 2 or 3 */
} task;
