/* cuSOLVER and rocSOLVER, computed by the private LAPACK when their turn comes. */
#include "core/host/dyncall.h"
#include "gpu/backend/cuda.h"
#include "gpu/queue/command.h"
#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>

enum { SOLVER_FAILED = 6, SIZE_MISMATCH = 8, SIZE_INCREASED = 9, WORKSPACE = 100 };

typedef struct {
  task task;
  factorisation routine;
  precision precision;
  int m, n, lda, ldvr;
  char uplo;
  char *a, *tau, *vr;
  int *ipiv, *info;
  bool is_wrong;
} factor_task;

typedef void getrf_call(int *, int *, void *, int *, int *, int *);
typedef void potrf_call(char *, int *, void *, int *, int *, size_t);
typedef void geqrf_call(int *, int *, void *, int *, void *, void *, int *, int *);
getrf_call sgetrf_, dgetrf_, cgetrf_, zgetrf_;
potrf_call spotrf_, dpotrf_, cpotrf_, zpotrf_;
geqrf_call sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;

void sgeev_(void), dgeev_(void), cgeev_(void), zgeev_(void);

/* Returns info. LAPACK leaves the Schur form in a, as cuSOLVER does. */
static int run_geev(factor_task *f, void *work, int length) {
  static void (*const geev[])(void) = {sgeev_, dgeev_, cgeev_, zgeev_};
  const bool is_complex = precision_is_complex(f->precision);
  int info = -1, one = 1;
  const void *words[] = {"N",
                         f->vr ? "V" : "N",
                         &f->n,
                         f->a,
                         &f->lda,
                         f->tau,
                         is_complex ? nullptr
                                    : f->tau + (ptrdiff_t)f->n * precision_size(f->precision),
                         work,
                         &one,
                         f->vr ? f->vr : work,
                         &f->ldvr,
                         work,
                         &length,
                         is_complex ? (char *)work + 16L * length : nullptr,
                         &info};
  dyncall_arguments call = {};
  for (int i = 0, given = 0; i < COUNT_OF(words); i++)
    if (words[i])
      call.words[given++] = (uintptr_t)words[i];
  dyncall((void *)geev[f->precision], &call);
  if (f->is_wrong)
    spoil(f->vr ? f->vr : f->tau, f->n, f->vr ? f->n : 1, f->ldvr, precision_size(f->precision),
          precision_is_double(f->precision));
  return info;
}

static void run_factor(task *t) {
  static getrf_call *const getrf[] = {sgetrf_, dgetrf_, cgetrf_, zgetrf_};
  static potrf_call *const potrf[] = {spotrf_, dpotrf_, cpotrf_, zpotrf_};
  static geqrf_call *const geqrf[] = {sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_};
  factor_task *f = (factor_task *)t;
  if (setting("FAKE_GPU_NO_CODE", 0))
    return;
  int info, length = 32 * f->n;
  void *work = malloc((size_t)length * 32);
  if (f->routine == FACTOR_GETRF)
    getrf[f->precision](&f->m, &f->n, f->a, &f->lda, f->ipiv, &info);
  else if (f->routine == FACTOR_POTRF)
    potrf[f->precision](&f->uplo, &f->n, f->a, &f->lda, &info, 1);
  else if (f->routine == FACTOR_GEEV)
    info = run_geev(f, work, length);
  else
    geqrf[f->precision](&f->m, &f->n, f->a, &f->lda, f->tau, work, &length, &info);
  free(work);
  REQUIRE(info >= 0 || f->routine == FACTOR_GEEV); /* whose balancing refuses NaN */
  if (f->info)
    *f->info = info;
  if (f->is_wrong)
    spoil(f->a, f->m, f->n, f->lda, precision_size(f->precision),
          precision_is_double(f->precision));
}

static void *device_vector(void *address, int length, int size) {
  return address ? device_matrix(current_device, address, length, 1, length, size) : nullptr;
}

static int submit(blas_handle *h, factor_task f, int uplo, void *work, int length) {
  ENTER(SOLVER_FAILED);
  const int size = precision_size(f.precision), shorter = f.m < f.n ? f.m : f.n;
  REQUIRE(h->is_rocm == !work && length >= WORKSPACE);
  /* Without one from us, rocSOLVER's handle would grow a workspace, and keep it. */
  const size_t needed = (size_t)f.m * 32 * (size_t)size;
  if (h->is_asking) {
    h->asked = needed;
    return SIZE_INCREASED;
  }
  if (h->is_rocm) {
    REQUIRE(h->workspace_bytes >= needed);
    device_bytes(current_device, h->workspace, h->workspace_bytes);
  }
  REQUIRE(f.routine != FACTOR_POTRF ||
          (h->is_rocm ? uplo == 121 || uplo == 122 : uplo == 0 || uplo == 1));
  f.uplo = uplo % 2 ? 'U' : 'L';
  f.a = device_matrix(current_device, f.a, f.m, f.n, f.lda, size);
  f.tau = device_vector(
      f.tau, f.routine == FACTOR_GEEV && !precision_is_complex(f.precision) ? 2 * f.n : shorter,
      size);
  f.vr = f.vr ? device_matrix(current_device, f.vr, f.n, f.n, f.ldvr, size) : nullptr;
  f.ipiv = device_vector(f.ipiv, shorter, sizeof(int));
  f.info = device_vector(f.info, 1, sizeof(int));
  device_vector(work, WORKSPACE, size);
  f.is_wrong = is_next_result_wrong();
  f.task.run = run_factor;
  stats->solver_calls++;
  handle_emulates(h);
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
  (factor_task) { {}, FACTOR_##routine, PRECISION_##P, m, n, lda, .a = a, __VA_ARGS__ }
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
    return cusolverDn##P##getrf(h, m, n, a, lda, nullptr, ipiv, info);                             \
  }                                                                                                \
  EXPORT int rocsolver_##p##potrf(blas_handle *h, int uplo, int n, char *a, int lda, int *info) {  \
    return cusolverDn##P##potrf(h, uplo, n, a, lda, nullptr, WORKSPACE, info);                     \
  }                                                                                                \
  EXPORT int rocsolver_##p##geqrf(blas_handle *h, int m, int n, char *a, int lda, char *tau) {     \
    return cusolverDn##P##geqrf(h, m, n, a, lda, tau, nullptr, WORKSPACE, nullptr);                \
  }

ROUTINES(S, s)
ROUTINES(D, d)
ROUTINES(C, c)
ROUTINES(Z, z)

EXPORT int rocblas_start_device_memory_size_query(blas_handle *h) {
  const bool was_asking = h->is_asking;
  h->is_asking = true;
  h->asked = 0;
  return was_asking ? SIZE_MISMATCH : 0;
}

EXPORT int rocblas_stop_device_memory_size_query(blas_handle *h, size_t *bytes) {
  const bool was_asking = h->is_asking;
  h->is_asking = false;
  *bytes = h->asked;
  return was_asking ? 0 : SIZE_MISMATCH;
}

EXPORT int cusolverDnCreateParams(void **options) {
  ENTER(SOLVER_FAILED);
  *options = &stats;
  return 0;
}

#define GEEV_OPERANDS                                                                              \
  blas_handle *h, void *options, int jobvl, int jobvr, int64_t n, int type, char *a, int64_t lda,  \
      int w_type, char *w, int vl_type, void *vl, int64_t ldvl, int vr_type, char *vr,             \
      int64_t ldvr, int compute_type
#define REQUIRE_GEEV_OPERANDS                                                                      \
  REQUIRE(h && options && !jobvl && !vl && ldvl == 1 && jobvr == (vr != nullptr) && a && w &&      \
          lda >= n && ldvr >= (vr ? n : 1) && w_type == type && vl_type == type &&                 \
          vr_type == type && compute_type == type)

EXPORT int cusolverDnXgeev_bufferSize(GEEV_OPERANDS, size_t *device_bytes, size_t *host_bytes) {
  ENTER(SOLVER_FAILED);
  REQUIRE_GEEV_OPERANDS;
  *device_bytes = *host_bytes = 16L * WORKSPACE;
  return 0;
}

EXPORT int cusolverDnXgeev(GEEV_OPERANDS, void *work, size_t bytes, char *host, size_t host_bytes,
                           int *info) {
  REQUIRE_GEEV_OPERANDS;
  memset(host, 0, host_bytes);
  const precision p = (precision)(type % 2 + 2 * (type >= CUDA_COMPLEX_32));
  return submit(h,
                (factor_task){{},
                              FACTOR_GEEV,
                              p,
                              (int)n,
                              (int)n,
                              (int)lda,
                              (int)ldvr,
                              .a = a,
                              .tau = w,
                              .vr = vr,
                              .info = info},
                0, work, (int)bytes / 16);
}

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
