/* cuBLAS and rocBLAS, computed by a private copy of OpenBLAS when their turn comes. */
#include "core/host/clock.h"
#include "core/host/dyncall.h"
#include "core/host/intmath.h"
#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CUBLAS_FAILED = 13, ROCBLAS_FAILED = 6 };

typedef struct {
  task task;
  void *function;
  char family; /* gemm, symm, trmm or solve */
  char flags[4];
  int size, m, n, k, ld[3], batch;
  int64_t stride[3];
  double scalars[2][2];
  char *matrices[3];
  bool is_double, is_coarse, is_wrong, is_slow;
  int64_t *workspace, turn; /* of an emulated one */
} product;

/* The Fortran letter for a vendor's enum. */
static char letter(const blas_handle *h, int value, const char *cuda, const char *rocm,
                   int rocm_first) {
  const char *letters = h->is_rocm ? rocm : cuda;
  value -= h->is_rocm ? rocm_first : 0;
  REQUIRE(value >= 0 && value < (int)strlen(letters));
  return letters[value];
}

static char trans_of(const blas_handle *h, int value) {
  return letter(h, value, "NTC", "NTC", 111);
}
static char uplo_of(const blas_handle *h, int value) { return letter(h, value, "LU", "UL", 121); }
static char diag_of(const blas_handle *h, int value) { return letter(h, value, "NU", "NU", 131); }
static char side_of(const blas_handle *h, int value) { return letter(h, value, "LR", "LR", 141); }

static void run_member(product *p, char *a, const char *b, char *c) {
  dyncall_arguments call = {};
  uint64_t *word = call.words;
  const bool triangular = p->family == 't' || p->family == 's';
  for (int j = 0; p->family == 't' && b != c && j < p->n; j++)
    memcpy(c + (int64_t)j * p->ld[2] * p->size, b + (int64_t)j * p->ld[1] * p->size,
           (size_t)p->m * (size_t)p->size);
  for (int i = 0; i < (triangular ? 4 : 2); i++)
    *word++ = (uintptr_t)&p->flags[i];
  const void *const rest[] = {&p->m,
                              &p->n,
                              p->family == 'g' ? &p->k : nullptr,
                              p->scalars[0],
                              a,
                              &p->ld[0],
                              triangular ? nullptr : b,
                              triangular ? nullptr : &p->ld[1],
                              triangular ? nullptr : p->scalars[1],
                              c,
                              &p->ld[2]};
  for (size_t i = 0; i < sizeof rest / sizeof *rest; i++)
    if (rest[i])
      *word++ = (uintptr_t)rest[i];
  while (word < call.words + DYNCALL_WORDS)
    *word++ = 1;
  dyncall(p->function, &call);
  for (int64_t i = 0; p->is_coarse && i < (int64_t)p->m * p->n; i++)
    ((uint32_t *)c)[i % p->m + i / p->m * p->ld[2]] &= ~0x1fffU; /* the ten bits of TF32 */
}

static void run_product(task *t) {
  product *p = (product *)t;
  if (stats->delay)
    usleep((useconds_t)stats->delay);
  if (p->workspace) { /* products that share one must run in the order in which they were queued */
    REQUIRE(*p->workspace < p->turn);
    *p->workspace = p->turn;
  }
  const int64_t began = clock_nanoseconds();
  for (int64_t member = 0; member < p->batch; member++) {
    char *at[3];
    for (int i = 0; i < 3; i++)
      at[i] = p->matrices[i] + member * p->stride[i] * p->size;
    run_member(p, at[0], at[1], at[2]);
  }
  if (p->is_slow)
    clock_sleep(4 * (clock_nanoseconds() - began));
  if (p->is_wrong)
    spoil(p->matrices[2], p->m, p->n, p->ld[2], p->size, p->is_double);
}

/* The bound in cuBLAS's manual. With less, it would allocate more by itself. */
static size_t emulation_workspace(const product *p, int bits) {
  const int64_t parts = p->size / 8, slices = ceil_div(bits + 1, 8);
  const int64_t m = round_up(p->m, 1024), n = round_up(p->n, 1024), k = round_up(p->k, 128);
  const int64_t factors = (m + n) * parts * (k * slices + 4),
                sums = 4 * m * n * parts * parts * slices * ceil_div(k, 8192);
  return (size_t)((factors + sums) * p->batch * 5 / 4 + MIB(128));
}

static int submit(const blas_handle *h, const char *precision, product p, const void *alpha,
                  const void *beta) {
  ENTER(h->is_rocm ? ROCBLAS_FAILED : CUBLAS_FAILED);
  REQUIRE(!h->is_rocm || (h->is_repeatable && !getenv("FAKE_GPU_GFX")));
  const bool general = p.family == 'g';
  const int order = p.flags[0] == 'L' ? p.m : p.n;
  const bool flip_a = general && p.flags[0] != 'N', flip_b = general && p.flags[1] != 'N';
  const int heights[] = {general ? p.m : order, general ? p.k : p.m, p.m};
  const int widths[] = {general ? p.k : order, p.n, p.n};
  REQUIRE(p.batch > 0 && (p.batch == 1 || p.stride[2] > 0));
  for (int i = 0; i < 3; i++) {
    const bool flip = i == 0 ? flip_a : i == 1 && flip_b;
    const int rows = flip ? widths[i] : heights[i], columns = flip ? heights[i] : widths[i];
    const int64_t to_last = (p.batch - 1) * p.stride[i] * p.size;
    const char *last =
        device_matrix(current_device, p.matrices[i] + to_last, rows, columns, p.ld[i], p.size);
    p.matrices[i] = device_matrix(current_device, p.matrices[i], rows, columns, p.ld[i], p.size);
    REQUIRE(last == p.matrices[i] + to_last);
  }
  REQUIRE((uintptr_t)alpha % (uintptr_t)p.size == 0);
  memcpy(p.scalars[0], alpha, (size_t)p.size);
  memcpy(p.scalars[1], beta ? beta : alpha, (size_t)p.size);
  p.is_coarse = p.size == 4 && (!h->is_exact || setting("NVIDIA_TF32_OVERRIDE", 0) ||
                                setting("CUBLAS_EMULATE_SINGLE_PRECISION", 0));
  p.is_double = *precision == 'd' || *precision == 'z';
  if (p.is_double && handle_emulates(h)) {
    REQUIRE(general && h->workspace_bytes >= emulation_workspace(&p, h->most_bits));
    p.workspace = (int64_t *)device_bytes(current_device, h->workspace, h->workspace_bytes);
    p.turn = stats->emulated;
  }
  p.is_slow = p.is_double && h->emulates != (bool)setting("FAKE_GPU_GEFORCE", 0);
  p.is_wrong = is_next_result_wrong();
  p.task.run = run_product;
  stats->launches[current_device]++;
  enqueue(h->stream, &p.task, sizeof p);
  return 0;
}

#define ALIAS(name, target) EXPORT __typeof__(target) name __attribute__((alias(#target)));

#define SYMM(P, p, size, name)                                                                     \
  void p##name##_(void);                                                                           \
  static int p##name(blas_handle *h, int side, int uplo, int m, int n, void *alpha, char *a,       \
                     int lda, char *b, int ldb, void *beta, char *c, int ldc) {                    \
    return submit(h, #p,                                                                           \
                  (product){{},                                                                    \
                            p##name##_,                                                            \
                            'y',                                                                   \
                            {side_of(h, side), uplo_of(h, uplo)},                                  \
                            size,                                                                  \
                            m,                                                                     \
                            n,                                                                     \
                            0,                                                                     \
                            {lda, ldb, ldc},                                                       \
                            1,                                                                     \
                            .matrices = {a, b, c}},                                                \
                  alpha, beta);                                                                    \
  }                                                                                                \
  ALIAS(cublas##P##name##_v2, p##name)                                                             \
  ALIAS(rocblas_##p##name, p##name)

#define TRIANGULAR_FLAGS {side_of(h, side), uplo_of(h, uplo), trans_of(h, trans), diag_of(h, diag)}

#define ROUTINES(P, p, size)                                                                       \
  void p##gemm_(void), p##trmm_(void), p##trsm_(void);                                             \
  static int p##batch(blas_handle *h, int ta, int tb, int m, int n, int k, void *alpha, char *a,   \
                      int lda, int64_t sa, char *b, int ldb, int64_t sb, void *beta, char *c,      \
                      int ldc, int64_t sc, int count) {                                            \
    return submit(h, #p,                                                                           \
                  (product){{},                                                                    \
                            p##gemm_,                                                              \
                            'g',                                                                   \
                            {trans_of(h, ta), trans_of(h, tb)},                                    \
                            size,                                                                  \
                            m,                                                                     \
                            n,                                                                     \
                            k,                                                                     \
                            {lda, ldb, ldc},                                                       \
                            count,                                                                 \
                            {sa, sb, sc},                                                          \
                            .matrices = {a, b, c}},                                                \
                  alpha, beta);                                                                    \
  }                                                                                                \
  static int p##gemm(blas_handle *h, int ta, int tb, int m, int n, int k, void *alpha, char *a,    \
                     int lda, char *b, int ldb, void *beta, char *c, int ldc) {                    \
    return p##batch(h, ta, tb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);          \
  }                                                                                                \
  static int p##trmm(blas_handle *h, int side, int uplo, int trans, int diag, int m, int n,        \
                     void *alpha, char *a, int lda, char *b, int ldb, char *c, int ldc) {          \
    return submit(h, #p,                                                                           \
                  (product){{},                                                                    \
                            p##trmm_,                                                              \
                            't',                                                                   \
                            TRIANGULAR_FLAGS,                                                      \
                            size,                                                                  \
                            m,                                                                     \
                            n,                                                                     \
                            0,                                                                     \
                            {lda, ldb, ldc},                                                       \
                            1,                                                                     \
                            .matrices = {a, b, c}},                                                \
                  alpha, nullptr);                                                                 \
  }                                                                                                \
  static int p##trsm(blas_handle *h, int side, int uplo, int trans, int diag, int m, int n,        \
                     void *alpha, char *a, int lda, char *b, int ldb) {                            \
    REQUIRE(!h->is_rocm); /* rocBLAS's inverts blocks, and is not as accurate as substitution */   \
    return submit(h, #p,                                                                           \
                  (product){{},                                                                    \
                            p##trsm_,                                                              \
                            's',                                                                   \
                            TRIANGULAR_FLAGS,                                                      \
                            size,                                                                  \
                            m,                                                                     \
                            n,                                                                     \
                            0,                                                                     \
                            {lda, ldb, ldb},                                                       \
                            1,                                                                     \
                            .matrices = {a, b, b}},                                                \
                  alpha, nullptr);                                                                 \
  }                                                                                                \
  SYMM(P, p, size, symm)                                                                           \
  ALIAS(cublas##P##gemm_v2, p##gemm)                                                               \
  ALIAS(rocblas_##p##gemm, p##gemm)                                                                \
  ALIAS(cublas##P##gemmStridedBatched, p##batch)                                                   \
  ALIAS(rocblas_##p##gemm_strided_batched, p##batch)                                               \
  ALIAS(cublas##P##trmm_v2, p##trmm)                                                               \
  ALIAS(rocblas_##p##trmm, p##trmm)                                                                \
  ALIAS(cublas##P##trsm_v2, p##trsm)                                                               \
  ALIAS(rocblas_##p##trsm, p##trsm)

ROUTINES(S, s, 4)
ROUTINES(D, d, 8)
ROUTINES(C, c, 8)
ROUTINES(Z, z, 16)
SYMM(C, c, 8, hemm)
SYMM(Z, z, 16, hemm)

static int create(blas_handle **h, bool is_rocm) {
  ENTER(is_rocm ? ROCBLAS_FAILED : CUBLAS_FAILED);
  REQUIRE(current_device >= 0);
  *h = calloc(1, sizeof **h);
  REQUIRE(*h);
  (*h)->is_rocm = is_rocm;
  return 0;
}

static int set_stream(blas_handle *h, stream *s) {
  ENTER(h->is_rocm ? ROCBLAS_FAILED : CUBLAS_FAILED);
  h->stream = s;
  if (!h->is_rocm)
    h->workspace_bytes = 0;
  return 0;
}

static int set_workspace(blas_handle *h, char *address, size_t bytes) {
  ENTER(h->is_rocm ? ROCBLAS_FAILED : CUBLAS_FAILED);
  REQUIRE((uintptr_t)address % 256 == 0);
  h->workspace = address;
  h->workspace_bytes = bytes;
  return 0;
}

ALIAS(cublasSetWorkspace_v2, set_workspace)
ALIAS(rocblas_set_workspace, set_workspace)

EXPORT int cublasCreate_v2(blas_handle **h) { return create(h, false); }
EXPORT int rocblas_create_handle(blas_handle **h) { return create(h, true); }
ALIAS(cublasSetStream_v2, set_stream)
ALIAS(rocblas_set_stream, set_stream)

EXPORT int cublasSetMathMode(blas_handle *h, int mode) {
  ENTER(CUBLAS_FAILED);
  h->emulates = mode == 8;
  h->is_exact = mode == 0;
  return 0;
}

EXPORT int rocblas_set_math_mode(blas_handle *h, int mode) {
  ENTER(ROCBLAS_FAILED);
  h->is_exact = mode == 0;
  return 0;
}

EXPORT int rocblas_set_atomics_mode(blas_handle *h, int mode) {
  ENTER(ROCBLAS_FAILED);
  h->is_repeatable = mode == 0;
  return 0;
}
