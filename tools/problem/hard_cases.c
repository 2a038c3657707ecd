#include "tools/problem/hard_cases.h"
#include "core/host/dyncall.h"
#include "core/ops/matrix.h"
#include "tools/problem/random.h"

#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GROUPS, LAPLACIAN, KERNEL, NEARLY_DIAGONAL, GRADED, LOW_RANK, KINDS };
enum { THRESHOLD = 30 }; /* times n eps, as in LAPACK's testers */
enum { LARGEST_ORDER = 600, WORK = 64 * LARGEST_ORDER };

typedef struct {
  uint64_t seed;
  precision precision;
  int kind, n;
  double scale;
  /* With room for any precision: */
  double complex a[LARGEST_ORDER * LARGEST_ORDER], u[LARGEST_ORDER * LARGEST_ORDER],
      vt[LARGEST_ORDER * LARGEST_ORDER], work[WORK];
  double values[LARGEST_ORDER], rwork[WORK];
} hard_case;

static double noise(const hard_case *h, int i, int j) {
  return (double)(int64_t)random_mix(h->seed << 32 | (uint64_t)(i + j) << 16 |
                                     (uint64_t)abs(i - j)) *
         0x1p-63;
}

static double real_entry(const hard_case *h, int i, int j) {
  const double range = precision_is_double(h->precision) ? 161 : 21;
  switch (h->kind) {
  case GROUPS:
    return i * 20 / h->n == j * 20 / h->n;
  case LAPLACIAN:
    return i == j ? (i > 0) + (i < h->n - 1) : -(abs(i - j) == 1);
  case KERNEL:
    return exp(-6.25 * pow(i + noise(h, i, i) - j - noise(h, j, j), 2));
  case NEARLY_DIAGONAL:
    return i == j ? i + 1 : pow(10, -range) * noise(h, i, j);
  case GRADED:
    return (noise(h, i, j) + 3 * (i == j)) * pow(10, -range * (i + j) / h->n);
  default:
    return noise(h, i, 0) * noise(h, j, 0) + noise(h, i, 1) * noise(h, j, 1);
  }
}

/* Arrays hold the case's precision, as real numbers one after another. */
static double number(const hard_case *h, const void *array, int64_t index) {
  return precision_is_double(h->precision) ? ((const double *)array)[index]
                                           : ((const float *)array)[index];
}

static double complex element(const hard_case *h, const void *matrix, int i, int j) {
  const int64_t at = i + (int64_t)j * h->n;
  return precision_is_complex(h->precision)
             ? number(h, matrix, 2 * at) + I * number(h, matrix, 2 * at + 1)
             : number(h, matrix, at);
}

static void fill(const hard_case *h, void *matrix) {
  const int size = precision_size(h->precision);
  for (int j = 0; j < h->n; j++)
    for (int i = 0; i < h->n; i++) {
      const double complex phase =
          precision_is_complex(h->precision) ? cexp(I * (double)(i - j)) : 1;
      const scalar x = scalar_of(h->precision, real_entry(h, i, j) * h->scale * phase);
      memcpy((char *)matrix + (i + (int64_t)j * h->n) * size, &x, (size_t)size);
    }
}

typedef struct {
  double complex at[LARGEST_ORDER];
} vector;

static vector times(const hard_case *h, const void *matrix, bool is_adjoint, const vector *x) {
  vector y = {{}};
  for (int j = 0; j < h->n; j++)
    for (int i = 0; i < h->n; i++)
      if (is_adjoint)
        y.at[j] += conj(element(h, matrix, i, j)) * x->at[i];
      else
        y.at[i] += element(h, matrix, i, j) * x->at[j];
  return y;
}

/* As a share of what is allowed. */
static double distance(const hard_case *h, const vector *x, const vector *y, double size) {
  double squares = 0;
  for (int i = 0; i < h->n; i++)
    squares += pow(cabs(x->at[i] - y->at[i]) / size, 2);
  return sqrt(squares) /
         (THRESHOLD * h->n * (precision_is_double(h->precision) ? DBL_EPSILON : FLT_EPSILON));
}

/* Probes A V = U S, and U^H U = V^H V = I. An eigenproblem has V = U. */
static const char *judge(oracle *o, hard_case *h, bool is_svd) {
  vector x, scaled;
  double size = 0;
  for (int i = 0; i < h->n; i++) {
    const double value = number(h, h->values, i);
    if (i && (value - number(h, h->values, i - 1)) * (is_svd ? -1 : 1) < 0)
      return "the values are out of order";
    x.at[i] = noise(h, i, 2);
    scaled.at[i] = x.at[i] * value;
    size = fmax(size, fabs(value));
  }
  fill(h, h->a);
  const vector ux = times(h, h->u, false, &x), vx = is_svd ? times(h, h->vt, true, &x) : ux;
  const vector avx = times(h, h->a, false, &vx), usx = times(h, h->u, false, &scaled);
  const vector uux = times(h, h->u, true, &ux), vvx = is_svd ? times(h, h->vt, false, &vx) : uux;
  const double residual = distance(h, &avx, &usx, size),
               skew = distance(h, &uux, &x, 1) + distance(h, &vvx, &x, 1);
  o->worst = fmax(o->worst, fmax(residual, skew));
  return !(skew <= 1)       ? "the vectors are not orthogonal"
         : !(residual <= 1) ? "the residual is too large"
                            : nullptr;
}

static const char *solve(oracle *o, hard_case *h, bool is_svd) {
  const bool is_complex = precision_is_complex(h->precision);
  int64_t (*gpu_calls)(void) = dlsym(o->library, "offblas_gpu_calls");
  const int64_t before = gpu_calls();
  int info = -1, lwork = WORK;
  char name[16];
  snprintf(name, sizeof name, "%c%s_", "sdcz"[h->precision],
           is_svd       ? "gesvd"
           : is_complex ? "heev"
                        : "syev");
  void *after_lwork = is_complex ? (void *)h->rwork : &info, *function = dlsym(o->library, name);
  fill(h, is_svd ? h->a : h->u);
  const void *svd[] = {"A",   "A",   &h->n, &h->n,   h->a,   &h->n,       h->values, h->u,
                       &h->n, h->vt, &h->n, h->work, &lwork, after_lwork, &info};
  const void *eigen[] = {"V",       "L",     &h->n,  h->u,        &h->n,
                         h->values, h->work, &lwork, after_lwork, &info};
  dyncall_arguments arguments = {.words = {}};
  memcpy(arguments.words, (const void *)(is_svd ? svd : eigen), is_svd ? sizeof svd : sizeof eigen);
  dyncall(function, &arguments);
  if (o->must_offload && gpu_calls() == before)
    return "it ran on the CPU";
  return info ? "info is not 0" : judge(o, h, is_svd);
}

const char *hard_case_check(oracle *o, uint64_t seed, int64_t largest, char text[PROBLEM_TEXT]) {
  static const char *const kinds[KINDS] = {
      "blocks of ones",  "a Laplacian", "a narrow Gaussian kernel",
      "nearly diagonal", "graded",      "of rank 2"};
  static hard_case h;
  h.seed = seed;
  h.precision = (precision)(seed % PRECISIONS);
  h.kind = (int)(seed / PRECISIONS % KINDS);
  h.n = (int)min64(largest, 30 + (int64_t)(random_mix(seed) % (LARGEST_ORDER - 29)));
  const int exponent = (int)(random_mix(~seed) % 3) - 1;
  h.scale = ldexp(1, exponent * (precision_is_double(h.precision) ? 900 : 90));
  snprintf(text, PROBLEM_TEXT, "%c, n = %d, %s, times %g", "sdcz"[h.precision], h.n, kinds[h.kind],
           h.scale);
  const char *complaint = solve(o, &h, false);
  return complaint ? complaint : solve(o, &h, true);
}
