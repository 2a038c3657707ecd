/* A level-3 call as a value: column-major, 64-bit, and free of the symbol that it came from. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { PRECISION_S, PRECISION_D, PRECISION_C, PRECISION_Z, PRECISIONS } precision;
typedef enum { TRANS_N, TRANS_T, TRANS_C } transpose;
typedef enum { SHAPE_FULL, SHAPE_SYMMETRIC, SHAPE_HERMITIAN, SHAPE_TRIANGULAR } shape;

/* One matrix, or one for each member of a batch. */
typedef struct {
  char *data;        /* the first matrix; unused when `list` is set */
  void *const *list; /* a batch given as pointers, each of which is `offset` bytes short */
  int64_t offset;
  int64_t rows, cols; /* as stored, before `trans` */
  int64_t ld, stride; /* in elements; stride 0 shares one matrix among the batch */
  uint8_t size;       /* bytes in an element */
  uint8_t trans;      /* a `transpose` */
  uint8_t shape;      /* a `shape`; any but SHAPE_FULL references one triangle only */
  bool upper, unit;
} view;

typedef enum {
  OP_PRODUCT, /* c = alpha a b + beta c. With a triangular factor beta is 0, and c may
               * be the other */
  OP_RANK2,   /* c = alpha a b + (alpha a b)' + beta c, where ' is the symmetry that c has */
  OP_SOLVE,   /* c = alpha a^-1 c or alpha c b^-1. The full factor is c, and beta is 1 */
} op_kind;

/* At most one of the three views has a shape. */
typedef struct {
  op_kind kind;
  precision precision;
  double complex alpha, beta;
  view a, b, c;
  int64_t batch;
} blas_op;

/* A scalar in the memory format of some precision. */
typedef union {
  float f32[2];
  double f64[2];
} scalar;

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamp64(int64_t x, int64_t lo, int64_t hi) { return min64(max64(x, lo), hi); }
static inline int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

static inline bool precision_is_complex(precision p) { return p >= PRECISION_C; }
static inline bool precision_is_double(precision p) { return p == PRECISION_D || p == PRECISION_Z; }
static inline int precision_size(precision p) {
  return 4 << (precision_is_complex(p) + precision_is_double(p));
}

static inline scalar scalar_of(precision p, double complex x) {
  if (precision_is_double(p))
    return (scalar){.f64 = {creal(x), cimag(x)}};
  return (scalar){.f32 = {(float)creal(x), (float)cimag(x)}};
}

static inline int64_t view_width(const view *v) { return v->trans ? v->rows : v->cols; }

/* Whether a triangular view is upper once `trans` is applied. */
static inline bool view_acts_upper(const view *v) { return v->upper != (v->trans != TRANS_N); }

static inline char *view_matrix(const view *v, int64_t member) {
  return v->list ? (char *)v->list[member] + v->offset : v->data + member * v->stride * v->size;
}

/* The batch from `member` on. */
static inline view view_from(view v, int64_t member) {
  if (v.list)
    v.list += member;
  else
    v.data = view_matrix(&v, member);
  return v;
}

/* The transpose of a full view, conjugated if `symmetry` is SHAPE_HERMITIAN. */
static inline view view_mirror(view v, shape symmetry) {
  v.trans = v.trans ? TRANS_N : symmetry == SHAPE_HERMITIAN ? TRANS_C : TRANS_T;
  return v;
}

/* The height x width block at (i, j) of the matrix that `v` stands for. A block of a shaped view
 * lies on the diagonal, and keeps the shape, or wholly to one side, and is full. An unstored block
 * of a symmetric or Hermitian view is its mirror; that of a triangular one must not
 * be asked for. */
static inline view view_tile(view v, int64_t i, int64_t height, int64_t j, int64_t width) {
  if (v.shape != SHAPE_FULL && i != j) {
    if (v.shape != SHAPE_TRIANGULAR && v.upper != (i < j))
      v = view_mirror(v, v.shape);
    v.shape = SHAPE_FULL;
    v.unit = false;
  }
  const int64_t bytes = (v.trans ? j + i * v.ld : i + j * v.ld) * v.size;
  if (v.list)
    v.offset += bytes;
  else if (v.data) /* an operand that is not referenced may be null */
    v.data += bytes;
  v.rows = v.trans ? width : height;
  v.cols = v.trans ? height : width;
  return v;
}

/* The referenced rows [*first, *end) of a stored column. */
static inline void view_column(const view *v, int64_t column, int64_t *first, int64_t *end) {
  const bool shaped = v->shape != SHAPE_FULL;
  *first = shaped && !v->upper ? column + v->unit : 0;
  *end = shaped && v->upper ? column + !v->unit : v->rows;
}

static inline bool view_same_storage(const view *a, const view *b) {
  return a->data == b->data && a->list == b->list && a->offset == b->offset && a->ld == b->ld &&
         a->stride == b->stride && a->rows == b->rows && a->cols == b->cols;
}

/* Whether every member of a batch is the same matrix. */
static inline bool view_is_shared(const view *v) { return !v->list && !v->stride; }

static inline int64_t op_m(const blas_op *o) { return o->c.rows; }
static inline int64_t op_n(const blas_op *o) { return o->c.cols; }
static inline int64_t op_k(const blas_op *o) { return view_width(&o->a); }

/* The factor that has a shape, or NULL. */
static inline const view *op_shaped_factor(const blas_op *o) {
  return o->a.shape != SHAPE_FULL ? &o->a : o->b.shape != SHAPE_FULL ? &o->b : NULL;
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

static inline double view_bytes(const view *v, int64_t batch) {
  const double cols = v->shape == SHAPE_FULL ? (double)v->cols : (double)(v->cols + 1) / 2;
  return (double)v->rows * cols * v->size * (double)(view_is_shared(v) ? 1 : batch);
}

/* The referenced bytes that the op reads, each counted once. */
static inline double op_bytes_read(const blas_op *o) {
  const bool reads_c = o->beta != 0 && o->kind != OP_SOLVE;
  return view_bytes(&o->a, o->batch) +
         (view_same_storage(&o->a, &o->b) ? 0 : view_bytes(&o->b, o->batch)) +
         (reads_c ? view_bytes(&o->c, o->batch) : 0);
}

static inline double op_bytes_written(const blas_op *o) { return view_bytes(&o->c, o->batch); }
