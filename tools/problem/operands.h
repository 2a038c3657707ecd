/* The matrices of a problem. Each value is a function of its place, so a result can be checked
 * without a copy of the input. */
#pragma once

#include "tools/problem/problem.h"
#include "tools/problem/random.h"

typedef struct {
  const problem *problem;
  char *base[MATRICES]; /* room for each matrix's span. B is unused when in place */
  uint64_t seed;
} operands;

/* What one matrix is filled with. */
typedef struct {
  storage storage;
  uint64_t seed;
  double scale; /* off the diagonal. A triangle is near the identity, so that solving with it is
                   tame */
  bool is_complex;
} pattern;

pattern operands_pattern(const operands *x, int matrix, int64_t member);

/* Values have 24 bits, so every precision holds them exactly. */
static inline double complex pattern_value(const pattern *p, int64_t index, int64_t run) {
  const uint64_t bits = random_mix(p->seed + (uint64_t)index * 0x9e3779b97f4a7c15U +
                                   (uint64_t)run * 0xd1b54a32d192ed03U);
  const double re = (float)((int32_t)bits >> 8) * 0x1p-23 * p->scale;
  const double im = p->is_complex ? (float)((int32_t)(bits >> 32) >> 8) * 0x1p-23 * p->scale : 0;
  const bool on_diagonal = index == run && p->storage.structure == TRIANGULAR && p->scale < 1;
  return __builtin_complex(on_diagonal ? 1 + (double)(bits >> 60) / 64 : re, im);
}

/* Writes the elements that the routine reads, and no others. */
void operands_fill(const operands *x);

/* Returns the largest error of the result as a multiple of what rounding allows: at most 1 if it is
 * right, and infinite for a NaN. */
double operands_error(const operands *x);
