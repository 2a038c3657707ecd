/* OffBLAS's own routines. The standard BLAS and CBLAS names need no header of ours.
 *
 * Each routine exists for s, d, c and z, as offblas_dtrmm with int and as offblas_dtrmm_64 with
 * int64_t. Arguments follow CBLAS: its enum values are accepted, real scalars are passed by value
 * and complex ones by address. A call with a bad argument touches nothing and returns its name. */
#ifndef OFFBLAS_H
#define OFFBLAS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  OFFBLAS_ROW_MAJOR = 101,
  OFFBLAS_COL_MAJOR = 102,
  OFFBLAS_NO_TRANS = 111,
  OFFBLAS_TRANS = 112,
  OFFBLAS_CONJ_TRANS = 113,
  OFFBLAS_UPPER = 121,
  OFFBLAS_LOWER = 122,
  OFFBLAS_NON_UNIT = 131,
  OFFBLAS_UNIT = 132,
  OFFBLAS_LEFT = 141,
  OFFBLAS_RIGHT = 142
};

typedef enum {
  OFFBLAS_SUCCESS = 0,
  OFFBLAS_BAD_LAYOUT = 1,
  OFFBLAS_BAD_SIDE = 2,
  OFFBLAS_BAD_UPLO = 3,
  OFFBLAS_BAD_TRANS = 4,
  OFFBLAS_BAD_DIAG = 5,
  OFFBLAS_BAD_M = 6,
  OFFBLAS_BAD_N = 7,
  OFFBLAS_BAD_K = 8,
  OFFBLAS_BAD_ALPHA = 9,
  OFFBLAS_BAD_A = 10,
  OFFBLAS_BAD_LDA = 11,
  OFFBLAS_BAD_STRIDE_A = 12,
  OFFBLAS_BAD_B = 13,
  OFFBLAS_BAD_LDB = 14,
  OFFBLAS_BAD_STRIDE_B = 15,
  OFFBLAS_BAD_BETA = 16,
  OFFBLAS_BAD_C = 17,
  OFFBLAS_BAD_LDC = 18,
  OFFBLAS_BAD_STRIDE_C = 19,
  OFFBLAS_BAD_BATCH = 20,
  OFFBLAS_NO_CPU_BLAS = 100,
  OFFBLAS_NO_GPU = 101,
  OFFBLAS_NOT_KEPT = 102,
  OFFBLAS_TOO_MANY_KEPT = 103
} offblas_status;

/* A sentence that says what the status means. */
const char *offblas_status_text(offblas_status status);

const char *offblas_version(void);

/* The number of calls that have run on a GPU so far. */
int64_t offblas_gpu_calls(void);

/* Promises that these bytes will not change until offblas_release is given the same pointer. Any
 * matrix in them may then stay on the GPU between calls, in any kind of memory and on any kernel.
 */
offblas_status offblas_keep(const void *pointer, size_t bytes);
offblas_status offblas_release(const void *pointer);

/* For a program that loads OffBLAS with dlopen. That takes the BLAS libraries that are loaded
 * already; this also takes later ones, as preloading does. Returns 0 if it cannot. */
int offblas_intercept(void);

/* Starts the server in the background, and lets the first call that gains use it, as OFFBLAS_EAGER
 * does. `program` is the path of an executable that is about to run in this environment, or NULL.
 */
void offblas_start(const char *program);

/* Turns this process into the server. Returns only on failure: -1, with errno set. */
int offblas_serve(void);

/* Ends this user's servers, and returns how many there were. */
int offblas_stop(void);

/* Keeps the report's figures from now on, as OFFBLAS_REPORT does, but writes nothing at exit. */
void offblas_keep_figures(void);

/* Forgets the figures so far. From now on every call is timed, as under OFFBLAS_REPORT. */
void offblas_reset(void);

/* Sets the mode of all threads to "auto", "gpu" or "cpu". Returns the one before; or NULL, and
 * changes nothing, for any other name. */
const char *offblas_set_mode(const char *name);

/* The report so far, as a table. `*size` is the room in `text`, and becomes the length that the
 * whole table has. It is passed by address so that R can call this. */
void offblas_report_text(char *text, int *size);

/* Calls `visit` with the seconds so far in each routine that has been called. */
void offblas_each_routine(void (*visit)(const char *name, double seconds, void *data), void *data);

/* The report so far, as JSON. Like snprintf, it returns the length that the whole text has. */
size_t offblas_report(char *text, size_t size);

/* Starts the GPU and returns, as a line of text each, what was found, what is missing, the
 * servers and their clients, the CPU BLAS, and the sizes from which the GPU wins. It fills `text`
 * as offblas_report does. */
size_t offblas_describe(char *text, size_t size);

/* Removes the cached calibration. Returns 0, or -1 with errno set. */
int offblas_forget_calibration(void);

/* Starts the GPU and measures its limits for the precision 's', 'd', 'c' or 'z': the link with
 * copies running both ways, in bytes a second, and gemm on resident data, in flop/s. */
offblas_status offblas_measure_gpu(char precision, double *link, double *rate);

/* clang-format off */
#define OFFBLAS_DECLARE(p, suffix, INT, SCALAR, T)                                                 \
  /* C = alpha op(A) B or C = alpha B op(A), with A triangular. C may be B itself. */              \
  offblas_status offblas_##p##trmm##suffix(                                                        \
      int layout, int side, int uplo, int trans, int diag, INT m, INT n, SCALAR alpha,             \
      const T *a, INT lda, const T *b, INT ldb, T *c, INT ldc);                                    \
  /* The same for `batch` matrices, given as arrays of pointers. */                                \
  offblas_status offblas_##p##trmm_batch##suffix(                                                  \
      int layout, int side, int uplo, int trans, int diag, INT m, INT n, SCALAR alpha,             \
      const T *const *a, INT lda, const T *const *b, INT ldb, T *const *c, INT ldc, INT batch);    \
  /* The same for matrices a stride of elements apart. That of A or B may be 0. */                 \
  offblas_status offblas_##p##trmm_batch_strided##suffix(                                          \
      int layout, int side, int uplo, int trans, int diag, INT m, INT n, SCALAR alpha,             \
      const T *a, INT lda, INT stride_a, const T *b, INT ldb, INT stride_b,                        \
      T *c, INT ldc, INT stride_c, INT batch);                                                     \
  /* One triangle of C = alpha op(A) op(B)^T + beta C, where op(A) and op(B) are n x k. */         \
  offblas_status offblas_##p##syrkx##suffix(                                                       \
      int layout, int uplo, int trans, INT n, INT k, SCALAR alpha,                                 \
      const T *a, INT lda, const T *b, INT ldb, SCALAR beta, T *c, INT ldc);

#define OFFBLAS_DECLARE_COMPLEX(p, suffix, INT, REAL)                                              \
  OFFBLAS_DECLARE(p, suffix, INT, const void *, void)                                              \
  /* One triangle of C = alpha op(A) op(B)^H + beta C. The diagonal is made real. */               \
  offblas_status offblas_##p##herkx##suffix(                                                       \
      int layout, int uplo, int trans, INT n, INT k, const void *alpha,                            \
      const void *a, INT lda, const void *b, INT ldb, REAL beta, void *c, INT ldc);

OFFBLAS_DECLARE(s, , int, float, float)
OFFBLAS_DECLARE(d, , int, double, double)
OFFBLAS_DECLARE_COMPLEX(c, , int, float)
OFFBLAS_DECLARE_COMPLEX(z, , int, double)
OFFBLAS_DECLARE(s, _64, int64_t, float, float)
OFFBLAS_DECLARE(d, _64, int64_t, double, double)
OFFBLAS_DECLARE_COMPLEX(c, _64, int64_t, float)
OFFBLAS_DECLARE_COMPLEX(z, _64, int64_t, double)
/* clang-format on */

#undef OFFBLAS_DECLARE
#undef OFFBLAS_DECLARE_COMPLEX

#ifdef __cplusplus
}
#endif
#endif
