/* Views of matrices, on the host or on a device. */
#pragma once

#include "core/host/hash.h"
#include "core/host/intmath.h"

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { PRECISION_S, PRECISION_D, PRECISION_C, PRECISION_Z, PRECISIONS } precision;
/* What a matrix holds. The first four are the precisions. */
typedef enum : uint8_t {
  TYPE_S,
  TYPE_D,
  TYPE_C,
  TYPE_Z,
  TYPE_INT32,
  TYPE_INT64,
  TYPES
} element_type;
typedef enum : uint8_t { TRANS_N, TRANS_T, TRANS_C } transpose;
typedef enum : uint8_t { SHAPE_FULL, SHAPE_SYMMETRIC, SHAPE_HERMITIAN, SHAPE_TRIANGULAR } shape;

/* One matrix, or one for each member of a batch. */
typedef struct {
  char *data;        /* the first matrix; unused when `list` is set */
  void *const *list; /* a batch given as pointers, each of which is `offset` bytes short */
  int64_t offset;
  int64_t rows, cols; /* as stored, before `trans` */
  int64_t ld, stride; /* in elements; stride 0 shares one matrix among the batch */
  uint8_t size;       /* bytes in an element */
  element_type type;  /* level 3 leaves it out, and goes by its op's precision */
  transpose trans;
  shape shape;         /* any but SHAPE_FULL references one triangle only */
  uint8_t upper, unit; /* 0 or 1 */
} view;

/* A scalar in the memory format of some precision. */
typedef union {
  float f32[2];
  double f64[2];
} scalar;

static inline bool precision_is_complex(precision p) { return p >= PRECISION_C; }
static inline bool precision_is_double(precision p) { return p == PRECISION_D || p == PRECISION_Z; }
static inline int precision_size(precision p) {
  return 4 << (precision_is_complex(p) + precision_is_double(p));
}

static inline element_type precision_type(precision p) { return (element_type)p; }
static inline precision type_precision(element_type t) { return (precision)t; }
static inline element_type precision_real_type(precision p) {
  return precision_is_double(p) ? TYPE_D : TYPE_S;
}
static inline int type_size(element_type t) {
  return t == TYPE_INT32 ? 4 : t == TYPE_INT64 ? 8 : precision_size(type_precision(t));
}

static inline scalar scalar_of(precision p, double complex x) {
  if (precision_is_double(p))
    return (scalar){.f64 = {creal(x), cimag(x)}};
  return (scalar){.f32 = {(float)creal(x), (float)cimag(x)}};
}

/* A full, column-major matrix. */
static inline view view_of(void *data, int64_t rows, int64_t cols, int64_t ld, element_type type) {
  return (view){.data = data,
                .rows = rows,
                .cols = cols,
                .ld = ld,
                .size = (uint8_t)type_size(type),
                .type = type};
}

/* The dimensions of the matrix that a view stands for. */
static inline int64_t view_height(const view *v) { return v->trans ? v->cols : v->rows; }
static inline int64_t view_width(const view *v) { return v->trans ? v->rows : v->cols; }

static inline bool view_is_empty(const view *v) { return !v->rows || !v->cols; }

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
  *end = shaped && v->upper ? min64(column + !v->unit, v->rows) : v->rows;
}

static inline bool view_same_storage(const view *a, const view *b) {
  return a->data == b->data && a->list == b->list && a->offset == b->offset && a->ld == b->ld &&
         a->stride == b->stride && a->rows == b->rows && a->cols == b->cols;
}

/* Whether all that `part` references of its first matrix is referenced by `whole` too. A Hermitian
 * diagonal has no imaginary part, so it is only part of another. */
static inline bool view_covers(const view *whole, const view *part) {
  if (part->list || part->size != whole->size || part->ld != whole->ld || part->data < whole->data)
    return false;
  const int64_t bytes = part->data - whole->data, offset = bytes / whole->size;
  const int64_t i = offset % whole->ld, j = offset / whole->ld;
  if (bytes % whole->size || i + part->rows > whole->rows || j + part->cols > whole->cols)
    return false;
  const bool is_hermitian = whole->shape == SHAPE_HERMITIAN;
  if (whole->shape != SHAPE_FULL && part->shape != SHAPE_FULL && i == j)
    return whole->upper == part->upper && whole->unit <= part->unit &&
           is_hermitian == (part->shape == SHAPE_HERMITIAN);
  const int64_t gap = whole->unit || is_hermitian;
  return part->shape != SHAPE_HERMITIAN &&
         (whole->shape == SHAPE_FULL ||
          (whole->upper ? i + part->rows + gap <= j + 1 : j + part->cols + gap <= i + 1));
}

/* The i-th of a fixed random series of stored elements, as a 1 x 1 view. The matrix must have more
 * than one. Every fourth is on the diagonal if that is referenced. */
static inline view view_sample(const view *v, uint64_t i) {
  const uint64_t place = hash_word(hash_word(0, i + 1), i);
  int64_t first, end, column = (int64_t)(place >> 32) % v->cols;
  view_column(v, column, &first, &end);
  if (first >= end) /* the first or the last column of a unit triangle */
    view_column(v, column = v->upper ? v->cols - 1 : 0, &first, &end);
  const int64_t row = i % 4 || column < first || column >= end
                          ? first + (int64_t)(uint32_t)place % (end - first)
                          : column;
  return (view){.data = view_matrix(v, 0) + (row + column * v->ld) * v->size,
                .rows = 1,
                .cols = 1,
                .ld = v->ld,
                .size = v->size};
}

/* Whether every member of a batch is the same matrix. */
static inline bool view_is_shared(const view *v) { return !v->list && !v->stride; }

static inline double view_bytes(const view *v, int64_t batch) {
  const double order = (double)min64(v->rows, v->cols);
  const double unstored = v->shape == SHAPE_FULL ? 0 : order * (order - 1) / 2;
  return ((double)v->rows * (double)v->cols - unstored) * v->size *
         (double)(view_is_shared(v) ? 1 : batch);
}
