/* What the kernels outside level 3 share: access that cannot leave an operand, and sums over the
 * threads that work on one item. */
#pragma once

#define THREADS KERNEL_THREADS
#include "gpu/kernels/prelude.h"

#define MEMBER (BLOCK / p.blocks)

INLINE int least(int a, int b) { return a < b ? a : b; }
INLINE int greatest(int a, int b) { return a > b ? a : b; }
INLINE real magnitude(real x) { return x < 0 ? -x : x; }
INLINE real root(real x) { return (real)__builtin_sqrt(x); }

INLINE number zero(void) { return number_make(0, 0); }
INLINE number conjugate(number x) { return number_make(x.re, -x.im); }
INLINE number plus(number x, number y) { return number_make(x.re + y.re, x.im + y.im); }
INLINE number minus(number x, number y) { return number_make(x.re - y.re, x.im - y.im); }
INLINE number times(number x, number y) { return multiply_add(x, y, zero()); }
INLINE number times_real(number x, real y) { return number_make(x.re * y, x.im * y); }
INLINE real squared(number x) { return PARTS == 1 ? x.re * x.re : x.re * x.re + x.im * x.im; }

/* An index that is out of range stands for the last row or column. */
INLINE long long index_of(const kernel_matrix *x, int member, int i, int l) {
  i = (unsigned)i < (unsigned)x->rows ? i : x->rows - 1;
  l = (unsigned)l < (unsigned)x->cols ? l : x->cols - 1;
  return member * x->stride + i * x->row_step + l * x->column_step;
}

INLINE number as_seen(const kernel_matrix *x, number value) {
  return PARTS == 2 && x->conjugated ? conjugate(value) : value;
}

/* For an operand that holds the module's own type. */
INLINE number get(const kernel_matrix *x, int member, int i, int l) {
  return as_seen(x, number_of(((const element *)x->data)[index_of(x, member, i, l)]));
}

INLINE void put(const kernel_matrix *x, int member, int i, int l, number value) {
  ((element *)x->data)[index_of(x, member, i, l)] = element_of(as_seen(x, value));
}

/* For an operand of any type. */
INLINE number load(const kernel_matrix *x, int member, int i, int l) {
  const long long at = index_of(x, member, i, l);
  const float *f32 = (const float *)x->data;
  const double *f64 = (const double *)x->data;
  switch (x->type) {
  case KERNEL_S:
    return number_make(f32[at], 0);
  case KERNEL_D:
    return number_make((real)f64[at], 0);
  case KERNEL_C:
    return as_seen(x, number_make(f32[2 * at], f32[2 * at + 1]));
  case KERNEL_Z:
    return as_seen(x, number_make((real)f64[2 * at], (real)f64[2 * at + 1]));
  case KERNEL_INT32:
    return number_make((real)((const int *)x->data)[at], 0);
  default:
    return number_make((real)((const long long *)x->data)[at], 0);
  }
}

/* A number that stands for an index. Anything else gives some index. */
INLINE int as_index(real x) { return x > (real)-2e9 && x < (real)2e9 ? (int)x : 0; }

INLINE void store(const kernel_matrix *x, int member, int i, int l, number value) {
  const long long at = index_of(x, member, i, l);
  float *f32 = (float *)x->data;
  double *f64 = (double *)x->data;
  value = as_seen(x, value);
  if (x->type == KERNEL_S)
    f32[at] = (float)value.re;
  else if (x->type == KERNEL_D)
    f64[at] = value.re;
  else if (x->type == KERNEL_C)
    f32[2 * at] = (float)value.re, f32[2 * at + 1] = (float)value.im;
  else if (x->type == KERNEL_Z)
    f64[2 * at] = value.re, f64[2 * at + 1] = value.im;
  else if (x->type == KERNEL_INT32)
    ((int *)x->data)[at] = as_index(value.re);
  else
    ((long long *)x->data)[at] = as_index(value.re);
}

/* The threads of a block that share one item of work. They are neighbours, or else interleaved, so
 * that neighbours have adjoining items. */
typedef struct {
  int item, lane, lanes;
  int first, step; /* the thread of lane 0, and the distance to that of the next lane */
} group;

INLINE group group_of(int block, int lanes, int is_interleaved) {
  const int items = THREADS / lanes, mine = is_interleaved ? THREAD % items : THREAD / lanes;
  const group g = {block * items + mine, is_interleaved ? THREAD / items : THREAD % lanes, lanes,
                   is_interleaved ? mine : mine * lanes, is_interleaved ? items : 1};
  return g;
}

INLINE group whole_block(void) { return group_of(0, THREADS, 0); }

typedef enum { BY_SUM, BY_PRODUCT, BY_MAX, BY_MIN } combination;
enum { MOST_COMBINED = 5, FAN_IN = 8 };

INLINE real combine(combination how, real x, real y) {
  if (how == BY_SUM || how == BY_PRODUCT)
    return how == BY_SUM ? x + y : x * y;
  return y != y || (how == BY_MAX ? y > x : y < x) ? y : x;
}

/* Combines each of `count` values over the group, in a fixed order, and gives every lane the
 * results. All threads of the block must come here together. */
INLINE void group_combine(group g, combination how, real *values, int count) {
  SHARED real parts[MOST_COMBINED][THREADS];
  if (g.lanes == 1)
    return;
  UNROLL
  for (int v = 0; v < count; v++)
    parts[v][THREAD] = values[v];
  BARRIER();
  if (g.lanes > FAN_IN) {
    for (int lane = g.lane + FAN_IN; g.lane < FAN_IN && lane < g.lanes; lane += FAN_IN) {
      UNROLL
      for (int v = 0; v < count; v++)
        values[v] = combine(how, values[v], parts[v][g.first + lane * g.step]);
    }
    UNROLL
    for (int v = 0; v < count; v++)
      if (g.lane < FAN_IN)
        parts[v][THREAD] = values[v];
    BARRIER();
  }
  UNROLL
  for (int v = 0; v < count; v++) {
    values[v] = parts[v][g.first];
    for (int lane = 1; lane < least(g.lanes, FAN_IN); lane++)
      values[v] = combine(how, values[v], parts[v][g.first + lane * g.step]);
  }
  BARRIER();
}

INLINE real group_value(group g, combination how, real value) {
  group_combine(g, how, &value, 1);
  return value;
}
