/* cuSOLVER and rocSOLVER, computed by the private LAPACK when their turn comes. */
#include "core/host/dyncall.h"
#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>

enum { SOLVER_FAILED = 6, WORKSPACE = 100 };

typedef struct {
  void *function;
  const char *lapack, *cuda, *rocm; /* argument letters: see `take` */
  int size, real_size;
} routine;

/* A call's arguments, by letter. */
typedef struct {
  task task;
  routine routine;
  int64_t value[128];
} solve;

static char *address(const solve *s, char letter) { return (char *)s->value[(int)letter]; }

static void run_solve(task *t) {
  solve *s = (solve *)t;
  const int64_t n = s->value['m'] + s->value['n'] + s->value['N'] + s->value['M'];
  int64_t length = 8 * n * n + 100 * n, info = 0;
  char *work[3] = {malloc((size_t)length * 16), malloc((size_t)length * 8),
                   malloc((size_t)length * 4)};
  dyncall_arguments call = {0};
  int words = 0;
  for (const char *letter = s->routine.lapack; *letter; letter++) {
    const bool is_complex = s->routine.size != s->routine.real_size;
    if ((*letter == 'R' || *letter == 'r') && !is_complex)
      continue;
    const char *workspace = strchr("WRI", *letter);
    call.words[words++] = workspace                   ? (uintptr_t)work[*letter == 'W'   ? 0
                                                                        : *letter == 'R' ? 1
                                                                                         : 2]
                          : strchr("lr", *letter)     ? (uintptr_t)&length
                          : *letter == 'i'            ? (uintptr_t)&info
                          : strchr("ABUVpv", *letter) ? (uintptr_t)address(s, *letter)
                                                      : (uintptr_t)&s->value[(int)*letter];
  }
  while (words < DYNCALL_WORDS)
    call.words[words++] = 1;
  dyncall(s->routine.function, &call);
  REQUIRE((int)info >= 0);
  if (address(s, 'i'))
    *(int *)address(s, 'i') = (int)info;
  for (int i = 0; i < 3; i++)
    free(work[i]);
}

static int64_t flag(int64_t value, const char *letters, int first) {
  REQUIRE((int)value - first >= 0 && (int)value - first < (int)strlen(letters) &&
          letters[(int)value - first] != ' ');
  return letters[(int)value - first];
}

static void translate(solve *s, char letter, int64_t rows, int64_t columns, int64_t ld, int size) {
  if (address(s, letter))
    s->value[(int)letter] =
        (intptr_t)device_matrix(current_device, address(s, letter), rows, columns, ld, size);
}

/* Letters as in LAPACK: m n k, M N for the second matrix, Aa Bb, pivots, values, uplo, trans, side,
 * job, form, info. w and l are cuSOLVER's workspace, and e is rocSOLVER's. */
static int take(routine r, bool is_rocm, const blas_handle *h, const int64_t *words) {
  ENTER(SOLVER_FAILED);
  REQUIRE(h->is_rocm == is_rocm);
  solve s = {{.run = run_solve}, r, {0}};
  int64_t *v = s.value;
  const char *letters = is_rocm ? r.rocm : r.cuda;
  for (int i = 0; letters[i]; i++)
    v[(int)letters[i]] = strchr("ABpvwie", letters[i]) ? words[i] : (int)words[i];
  const bool applies = strchr(letters, 's') != NULL, is_eigen = strchr(letters, 'j') != NULL;
  v['u'] = strchr(letters, 'u') ? flag(v['u'], is_rocm ? "UL" : "LU", is_rocm ? 121 : 0) : 0;
  v['t'] = strchr(letters, 't') ? flag(v['t'], "NTC", is_rocm ? 111 : 0) : 0;
  v['s'] = applies ? flag(v['s'], "LR", is_rocm ? 141 : 0) : 0;
  v['j'] = is_eigen ? flag(v['j'], is_rocm ? "V N" : "NV", is_rocm ? 211 : 0) : 0;
  v['f'] -= is_rocm ? 220 : 0;
  const int64_t rows = applies ? v[v['s'] == 'L' ? 'M' : 'N'] : v['m'] ? v['m'] : v['n'];
  const int64_t columns = applies ? v['k'] : v['n'], shorter = rows < columns ? rows : columns;
  translate(&s, 'A', rows, columns, v['a'], r.size);
  translate(&s, 'B', applies ? v['M'] : rows, v['N'] ? v['N'] : rows, v['b'], r.size);
  translate(&s, 'v', v['k'] ? v['k'] : shorter, 1, shorter, is_eigen ? r.real_size : r.size);
  translate(&s, 'p', shorter, 1, shorter, 4);
  translate(&s, 'e', shorter, 1, shorter, r.real_size);
  translate(&s, 'w', WORKSPACE, 1, WORKSPACE, r.size);
  translate(&s, 'i', 1, 1, 1, 4);
  REQUIRE(!strchr(letters, 'l') || v['l'] >= WORKSPACE);
  stats.solver_calls++;
  enqueue(h->stream, &s.task, sizeof s);
  return 0;
}

static int measure(const int64_t *words, int count) {
  ENTER(SOLVER_FAILED);
  *(int *)words[count] = WORKSPACE;
  return 0;
}

#define PARAMETERS                                                                                 \
  int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f, int64_t g, int64_t i,          \
      int64_t j, int64_t k, int64_t l, int64_t m, int64_t n
#define WORDS ((const int64_t[]){a, b, c, d, e, f, g, i, j, k, l, m, n})
#define UNCHECKED EXPORT __attribute__((no_sanitize("address"))) int

#define ROUTINE(P, p, size, real_size, name, lapack, shared, cuda, rocm, query)                    \
  void p##name##_(void);                                                                           \
  static const routine p##name = {p##name##_, lapack, shared cuda, shared rocm, size, real_size};  \
  UNCHECKED cusolverDn##P##name(blas_handle *h, PARAMETERS) {                                      \
    return take(p##name, false, h, WORDS);                                                         \
  }                                                                                                \
  UNCHECKED rocsolver_##p##name(blas_handle *h, PARAMETERS) {                                      \
    return take(p##name, true, h, WORDS);                                                          \
  }                                                                                                \
  UNCHECKED cusolverDn##P##name##_bufferSize(blas_handle *h, PARAMETERS) {                         \
    return h ? measure(WORDS, query) : 1;                                                          \
  }

#define ROUTINES(P, p, size, real, orgqr, ormqr, syevd, sygvd)                                     \
  void p##gesdd_(void);                                                                            \
  ROUTINE(P, p, size, real, getrf, "mnAapi", "mnAa", "wpi", "pi", 4)                               \
  ROUTINE(P, p, size, real, getrs, "tnNAapBbi", "tnNAapBb", "i", "", 0)                            \
  ROUTINE(P, p, size, real, potrf, "unAai", "unAa", "wli", "i", 4)                                 \
  ROUTINE(P, p, size, real, geqrf, "mnAavWli", "mnAav", "wli", "", 4)                              \
  ROUTINE(P, p, size, real, orgqr, "mnkAavWli", "mnkAav", "wli", "", 6)                            \
  ROUTINE(P, p, size, real, ormqr, "stMNkAavBbWli", "stMNkAavBb", "wli", "", 10)                   \
  ROUTINE(P, p, size, real, syevd, "junAavWlRrIli", "junAav", "wli", "ei", 6)                      \
  ROUTINE(P, p, size, real, sygvd, "fjunAaBbvWlRrIli", "fjunAaBbv", "wli", "ei", 9)

ROUTINES(S, s, 4, 4, orgqr, ormqr, syevd, sygvd)
ROUTINES(D, d, 8, 8, orgqr, ormqr, syevd, sygvd)
ROUTINES(C, c, 8, 4, ungqr, unmqr, heevd, hegvd)
ROUTINES(Z, z, 16, 8, ungqr, unmqr, heevd, hegvd)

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

EXPORT int cusolverDnCreateParams(void **parameters) {
  ENTER(SOLVER_FAILED);
  *parameters = &stats;
  return 0;
}

/* From V^H to V. */
static void mirror(char *v, int64_t n, int64_t ld, const routine *r) {
  for (int64_t j = 0; j < n; j++)
    for (int64_t i = 0; i < n; i++) {
      char *below = v + (i + j * ld) * r->size, *above = v + (j + i * ld) * r->size, held[16];
      if (i > j) {
        memcpy(held, below, (size_t)r->size);
        memcpy(below, above, (size_t)r->size);
        memcpy(above, held, (size_t)r->size);
      }
      if (r->size != r->real_size)
        below[r->size - 1] ^= (char)0x80;
    }
}

#define SVD_PARAMETERS                                                                             \
  blas_handle *h, void *parameters, int vectors, int economy, int64_t m, int64_t n, int type,      \
      char *a, int64_t lda, int real_type, char *values, int u_type, char *u, int64_t ldu,         \
      int v_type, char *v, int64_t ldv, int compute_type

EXPORT __attribute__((no_sanitize("address"))) int
cusolverDnXgesvdp_bufferSize(SVD_PARAMETERS, size_t *on_device, size_t *on_host) {
  ENTER(SOLVER_FAILED);
  REQUIRE(h && parameters && (vectors | economy) < 2 && m >= n && a && values && u && v &&
          lda >= m && ldu >= m && ldv >= n);
  REQUIRE(type == u_type && type == v_type && type == compute_type && real_type == type % 2);
  *on_device = *on_host = WORKSPACE;
  return 0;
}

/* As the real one does, this waits, and perturbs a matrix that is nearly rank-deficient. */
EXPORT int cusolverDnXgesvdp(SVD_PARAMETERS, char *work, size_t work_bytes, char *host,
                             size_t host_bytes, char *info, double *perturbation) {
  ENTER(SOLVER_FAILED);
  REQUIRE(parameters && type == u_type && type == v_type && type == compute_type &&
          work_bytes == WORKSPACE);
  void *const functions[] = {sgesdd_, dgesdd_, NULL, NULL, cgesdd_, zgesdd_};
  const int real_size = 4 << real_type, size = type < 4 ? real_size : 2 * real_size;
  solve s = {{.run = run_solve},
             {functions[type], "jmnAavUuVbWlRIi", "", "", size, real_size},
             {['j'] = !vectors  ? 'N'
                      : economy ? 'S'
                                : 'A',
              ['m'] = m,
              ['n'] = n,
              ['A'] = (intptr_t)a,
              ['a'] = lda,
              ['v'] = (intptr_t)values,
              ['U'] = (intptr_t)u,
              ['u'] = ldu,
              ['V'] = (intptr_t)v,
              ['b'] = ldv,
              ['i'] = (intptr_t)info}};
  memset(host, 0, host_bytes);
  device_bytes(current_device, work, work_bytes);
  translate(&s, 'A', m, n, lda, size);
  translate(&s, 'U', m, economy ? n : m, ldu, size);
  translate(&s, 'V', n, n, ldv, size);
  translate(&s, 'v', n, 1, n, real_size);
  translate(&s, 'i', 1, 1, 1, 4);
  enqueue(h->stream, &s.task, sizeof s);
  run_until_done(h->stream);
  mirror(address(&s, 'V'), n, ldv, &s.routine);
  double *twice = (double *)address(&s, 'v');
  float *single = (float *)twice;
  const double largest = real_type ? twice[0] : single[0],
               least = real_type ? twice[n - 1] : single[n - 1];
  *perturbation =
      least < (real_type ? 1e-14 : 2e-5) * largest ? (real_type ? 2e-13 : 1e-4) * largest : 0;
  if (*perturbation && real_type)
    twice[n - 1] = *perturbation;
  else if (*perturbation)
    single[n - 1] = (float)*perturbation;
  stats.solver_calls++;
  return 0;
}
