/* A level-2 call as a value: column-major, 64-bit, and free of the symbol that it came from. */
#pragma once

#include "core/ops/blas_op.h"

/* With a negative increment, the element that lies lowest is the last. */
typedef struct {
  char *lowest;
  int64_t increment;
} strided_vector;

/* y = alpha a x + beta y; or, with OP_SOLVE, y = a^-1 x. For a triangle, y is x. */
typedef struct {
  op_kind kind;
  precision precision;
  double complex alpha, beta;
  view a;
  bool is_conjugated; /* whether a is, beyond what its `trans` says */
  strided_vector x, y;
} level2_op;

static inline double level2_flops(const level2_op *o) {
  return 2.0 * (double)o->a.rows * (double)o->a.cols * (o->a.shape == SHAPE_TRIANGULAR ? 0.5 : 1) *
         (precision_is_complex(o->precision) ? 4 : 1);
}

static inline double level2_vector_bytes(const level2_op *o) {
  return (double)(view_width(&o->a) + view_height(&o->a) * (o->beta != 0 ? 2 : 1)) * o->a.size;
}
