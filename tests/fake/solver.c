/* cuSOLVER and rocSOLVER, computed by the private LAPACK when their turn comes. */
#include "gpu/queue/command.h"
#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>

enum { SOLVER_FAILED = 6, WORKSPACE = 100 };

typedef struct {
  task task;
  factorisation routine;
  precision precision;
  int m, n, lda;
  char uplo;
  char *a, *tau;
  int *ipiv, *info;
  bool is_wrong;
} factor_task;

typedef void getrf_call(int *, int *, void *, int *, int *, int *);
typedef void potrf_call(char *, int *, void *, int *, int *, size_t);
typedef void geqrf_call(int *, int *, void *, int *, void *, void *, int *, int *);
getrf_call sgetrf_, dgetrf_, cgetrf_, zgetrf_;
potrf_call spotrf_, dpotrf_, cpotrf_, zpotrf_;
geqrf_call sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;

static void run_factor(task *t) {
  static getrf_call *const getrf[] = {sgetrf_, dgetrf_, cgetrf_, zgetrf_};
  static potrf_call *const potrf[] = {spotrf_, dpotrf_, cpotrf_, zpotrf_};
  static geqrf_call *const geqrf[] = {sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_};
  factor_task *f = (factor_task *)t;
  int info, length = 32 * f->n;
  void *work = malloc((size_t)length * 16);
  if (f->routine == FACTOR_GETRF)
    getrf[f->precision](&f->m, &f->n, f->a, &f->lda, f->ipiv, &info);
  else if (f->routine == FACTOR_POTRF)
    potrf[f->precision](&f->uplo, &f->n, f->a, &f->lda, &info, 1);
  else
    geqrf[f->precision](&f->m, &f->n, f->a, &f->lda, f->tau, work, &length, &info);
  free(work);
  REQUIRE(info >= 0);
  if (f->info)
    *f->info = info;
  if (f->is_wrong)
    spoil(f->a, f->m, f->n, f->lda, precision_size(f->precision),
          precision_is_double(f->precision));
}

static void *device_vector(void *address, int length, int size) {
  return address ? device_matrix(current_device, address, length, 1, length, size) : NULL;
}

/* rocSOLVER takes no workspace. */
static int submit(const blas_handle *h, factor_task f, int uplo, void *work, int length) {
  ENTER(SOLVER_FAILED);
  const int size = precision_size(f.precision), shorter = f.m < f.n ? f.m : f.n;
  REQUIRE(h->is_rocm == !work && length >= WORKSPACE);
  REQUIRE(f.routine != FACTOR_POTRF ||
          (h->is_rocm ? uplo == 121 || uplo == 122 : uplo == 0 || uplo == 1));
  f.uplo = uplo % 2 ? 'U' : 'L';
  f.a = device_matrix(current_device, f.a, f.m, f.n, f.lda, size);
  f.tau = device_vector(f.tau, shorter, size);
  f.ipiv = device_vector(f.ipiv, shorter, sizeof(int));
  f.info = device_vector(f.info, 1, sizeof(int));
  device_vector(work, WORKSPACE, size);
  f.is_wrong = is_next_result_wrong();
  f.task.run = run_factor;
  stats->solver_calls++;
  enqueue(h->stream, &f.task, sizeof f);
  return 0;
}

static int query(const blas_handle *h, int m, int n, const void *a, int lda, int *length) {
  ENTER(SOLVER_FAILED);
  REQUIRE(h && m >= 0 && n > 0 && a && lda > 0);
  *length = WORKSPACE;
  return 0;
}

#define TASK(routine, P, m, ...)                                                                   \
  (factor_task) { {0}, FACTOR_##routine, PRECISION_##P, m, n, lda, .a = a, __VA_ARGS__ }
#define QUERY(name) EXPORT __typeof__(query) name##_bufferSize __attribute__((alias("query")));

#define ROUTINES(P, p)                                                                             \
  QUERY(cusolverDn##P##getrf)                                                                      \
  QUERY(cusolverDn##P##potrf)                                                                      \
  QUERY(cusolverDn##P##geqrf)                                                                      \
  EXPORT int cusolverDn##P##getrf(blas_handle *h, int m, int n, char *a, int lda, void *work,      \
                                  int *ipiv, int *info) {                                          \
    return submit(h, TASK(GETRF, P, m, .ipiv = ipiv, .info = info), 0, work, WORKSPACE);           \
  }                                                                                                \
  EXPORT int cusolverDn##P##potrf(blas_handle *h, int uplo, int n, char *a, int lda, void *work,   \
                                  int length, int *info) {                                         \
    return submit(h, TASK(POTRF, P, n, .info = info), uplo, work, length);                         \
  }                                                                                                \
  EXPORT int cusolverDn##P##geqrf(blas_handle *h, int m, int n, char *a, int lda, char *tau,       \
                                  void *work, int length, int *info) {                             \
    return submit(h, TASK(GEQRF, P, m, .tau = tau, .info = info), 0, work, length);                \
  }                                                                                                \
  EXPORT int rocsolver_##p##getrf(blas_handle *h, int m, int n, char *a, int lda, int *ipiv,       \
                                  int *info) {                                                     \
    return cusolverDn##P##getrf(h, m, n, a, lda, NULL, ipiv, info);                                \
  }                                                                                                \
  EXPORT int rocsolver_##p##potrf(blas_handle *h, int uplo, int n, char *a, int lda, int *info) {  \
    return cusolverDn##P##potrf(h, uplo, n, a, lda, NULL, WORKSPACE, info);                        \
  }                                                                                                \
  EXPORT int rocsolver_##p##geqrf(blas_handle *h, int m, int n, char *a, int lda, char *tau) {     \
    return cusolverDn##P##geqrf(h, m, n, a, lda, tau, NULL, WORKSPACE, NULL);                      \
  }

ROUTINES(S, s)
ROUTINES(D, d)
ROUTINES(C, c)
ROUTINES(Z, z)

EXPORT int cusolverDnCreate(blas_handle **h) {
  ENTER(SOLVER_FAILED);
  *h = calloc(1, sizeof **h);
  return 0;
}

EXPORT int cusolverDnSetStream(blas_handle *h, stream *s) {
  ENTER(SOLVER_FAILED);
  h->stream = s;
  return 0;
}
