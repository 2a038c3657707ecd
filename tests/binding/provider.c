/* A provider that answers dgemm with its own integer width, in place of a product. */
#include <stdint.h>

#if BITS == 64
typedef int64_t integer;
#else
typedef int32_t integer;
#endif

integer isamax_(const integer *n, const float *x, const integer *step) {
  integer best = 0;
  for (integer i = 1; i < *n; i++)
    best = x[(int64_t)i * *step] > x[(int64_t)best * *step] ? i : best;
  return *n > 0 ? best + 1 : 0;
}

/* A library counts as a BLAS only if it has many of the routines. */
#define NEVER_CALLED(name)                                                                         \
  void s##name##_(void) {}                                                                         \
  void c##name##_(void) {}                                                                         \
  void z##name##_(void) {}
NEVER_CALLED(gemm)
NEVER_CALLED(symm)
NEVER_CALLED(trmm)
NEVER_CALLED(trsm)

void dgemm_(void *transa, void *transb, void *m, void *n, void *k, void *alpha, void *a, void *lda,
            void *b, void *ldb, void *beta, double *c) {
  (void)transa, (void)transb, (void)m, (void)n, (void)k, (void)alpha, (void)a, (void)lda, (void)b;
  (void)ldb, (void)beta;
  *c = sizeof(integer) * 8;
}

#ifdef F2C
/* f2c returns a REAL as a double, and a COMPLEX through a first argument. Increments are 1. */
double sasum_(const integer *n, const float *x) {
  double sum = 0;
  for (integer i = 0; i < *n; i++)
    sum += x[i] < 0 ? -x[i] : x[i];
  return sum;
}

void cdotu_(float _Complex *sum, const integer *n, const float _Complex *x, const void *step,
            const float _Complex *y) {
  (void)step;
  *sum = 0;
  for (integer i = 0; i < *n; i++)
    *sum += x[i] * y[i];
}

void zdotc_(double _Complex *sum, const integer *n, const double _Complex *x, const void *step,
            const double _Complex *y) {
  (void)step;
  *sum = 0;
  for (integer i = 0; i < *n; i++)
    *sum += ~x[i] * y[i];
}
#endif
