/* A library that reaches dgemm_ in the way that a macro chooses. With -O2 the call is
 * a tail call. */
typedef void *p;
typedef void gemm(p, p, p, p, p, p, p, p, p, p, p, p, p);
gemm dgemm_;

#if defined(POINTER)
static gemm *volatile target = dgemm_;
#elif defined(EXPORTED)
gemm *target = dgemm_;
#elif defined(COPIED)
static gemm *volatile target;
__attribute__((constructor)) static void copy(void) { target = dgemm_; }
#else
#define target dgemm_
#endif

void use(p transa, p transb, p m, p n, p k, p alpha, p a, p lda, p b, p ldb, p beta, p c, p ldc) {
  target(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
