/* What the host and the built-in kernels agree on: block sizes and arguments. */
#pragma once

/* Block sizes. A block of the product is 2 x 2 groups of 32 threads, and a group is 8
 * x 4 threads. */
enum {
  KERNEL_THREADS = 128,
  PRODUCT_REAL_ROWS = 128,
  PRODUCT_COMPLEX_ROWS = 64,
  PRODUCT_COLUMNS = 64,
  PRODUCT_DEPTH = 8,
  PRODUCT_BAND =
      16, /* blocks down a column before the next column, so that neighbours share cache */
  SOLVE_ORDER = KERNEL_THREADS,
  SOLVE_COLUMNS = 4,
};

enum { KERNEL_FULL, KERNEL_SYMMETRIC, KERNEL_HERMITIAN, KERNEL_TRIANGULAR };

/* Element (i, l) of member b is data[b stride + i row_step + l column_step]. */
typedef struct {
  void *data;
  long long row_step, column_step, stride;
  int shape, upper, unit, conjugated; /* upper: the elements with l >= i are the stored ones */
} kernel_matrix;

/* product: c = alpha a b^T + beta c, where a is m x k and b is n x k.
 * solve:   c = alpha a^-1 c, where a is m x m and m is at most SOLVE_ORDER. */
typedef struct {
  kernel_matrix a, b, c;
  double alpha[2], beta[2];
  int m, n, k, batch;
} kernel_arguments;
