/* Direct tests of the pure parts. Each file is a program, which stops at its first failure. */
#pragma once

#include "core/ops/blas_op.h"
#include "tools/problem/random.h"

#include <err.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0 : errx(EXIT_FAILURE, "%s:%d: %s", __FILE__, __LINE__, #condition))

/* The next number of a fixed sequence, from `least` to `most`. */
static inline int64_t between(int64_t least, int64_t most) {
  static uint64_t state;
  return least + (int64_t)(random_mix(++state) % (uint64_t)(most - least + 1));
}

/* c = a b in double, on matrices that are never read. */
static inline blas_op product_of(int64_t m, int64_t n, int64_t k) {
  return (blas_op){OP_PRODUCT,
                   PRECISION_D,
                   1,
                   0,
                   view_of((void *)(1L << 40), m, k, m, TYPE_D),
                   view_of((void *)(2L << 40), k, n, k, TYPE_D),
                   view_of((void *)(3L << 40), m, n, m, TYPE_D),
                   1};
}
