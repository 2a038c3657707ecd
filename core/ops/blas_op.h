/* A level-3 call as a value: column-major, 64-bit, and free of the symbol that it came from. */
#pragma once

#include "core/ops/matrix.h"

typedef enum {
  OP_PRODUCT, /* c = alpha a b + beta c. With a triangular factor beta is 0, and c may
               * be the other */
  OP_RANK2,   /* c = alpha a b + (alpha a b)' + beta c, where ' is the symmetry that c has */
  OP_SOLVE,   /* c = alpha a^-1 c or alpha c b^-1. The full factor is c, and beta is 1 */
  OP_GEMV,    /* a product with one column, by the CPU's gemv: it stands for level 2 in trials */
} op_kind;

/* At most one of the three views has a shape. */
typedef struct {
  op_kind kind;
  precision precision;
  double complex alpha, beta;
  view a, b, c;
  int64_t batch;
} blas_op;

static inline int64_t op_m(const blas_op *o) { return o->c.rows; }
static inline int64_t op_n(const blas_op *o) { return o->c.cols; }
static inline int64_t op_k(const blas_op *o) { return view_width(&o->a); }

/* The factor that has a shape, or nullptr. */
static inline const view *op_shaped_factor(const blas_op *o) {
  return o->a.shape != SHAPE_FULL ? &o->a : o->b.shape != SHAPE_FULL ? &o->b : nullptr;
}

/* The factor beside the shaped one. */
static inline const view *op_full_factor(const blas_op *o) {
  return o->a.shape != SHAPE_FULL ? &o->b : &o->a;
}

static inline bool op_is_triangular(const blas_op *o) {
  return o->a.shape == SHAPE_TRIANGULAR || o->b.shape == SHAPE_TRIANGULAR;
}

static inline bool op_is_empty(const blas_op *o) { return !op_m(o) || !op_n(o) || !o->batch; }

/* Whether the op at most scales c, and reads neither factor. */
static inline bool op_is_trivial(const blas_op *o) {
  return op_is_empty(o) || !op_k(o) || o->alpha == 0;
}

/* Members [first, first + count) of a batch. */
static inline blas_op op_members(blas_op o, int64_t first, int64_t count) {
  o.a = view_from(o.a, first);
  o.b = view_from(o.b, first);
  o.c = view_from(o.c, first);
  o.batch = count;
  return o;
}

static inline double op_flops(const blas_op *o) {
  const double gemm = 2.0 * (double)op_m(o) * (double)op_n(o) * (double)op_k(o) * (double)o->batch;
  const bool halved = op_is_triangular(o) || (o->c.shape != SHAPE_FULL && o->kind != OP_RANK2);
  return gemm * (precision_is_complex(o->precision) ? 4 : 1) / (halved ? 2 : 1);
}

/* The referenced bytes that the op reads, each counted once. */
static inline double op_bytes_read(const blas_op *o) {
  const bool reads_c = o->beta != 0 && o->kind != OP_SOLVE;
  return view_bytes(&o->a, o->batch) +
         (view_same_storage(&o->a, &o->b) ? 0 : view_bytes(&o->b, o->batch)) +
         (reads_c ? view_bytes(&o->c, o->batch) : 0);
}

static inline double op_bytes_written(const blas_op *o) { return view_bytes(&o->c, o->batch); }
