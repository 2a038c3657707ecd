/* Arithmetic on sizes and counts. */
#pragma once

#include <stdint.h>

#define KIB(n) ((int64_t)(n) << 10)
#define MIB(n) ((int64_t)(n) << 20)
#define GIB(n) ((int64_t)(n) << 30)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamp64(int64_t x, int64_t lo, int64_t hi) { return min64(max64(x, lo), hi); }
static inline int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/* The greatest power of two that is at most x, or 1. */
static inline int64_t floor_power_of_two(int64_t x) {
  return x < 2 ? 1 : (int64_t)1 << (63 - __builtin_clzll((uint64_t)x));
}
