/* Each bad argument is named, and nothing is touched. Prints the number of valid calls. */
#include <offblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int layout, side, uplo, trans, diag, m, n, lda, ldb, ldc, stride_a, stride_b, stride_c, batch;
  const double *alpha;
  double *a, *b, *c;
} arguments;

enum { ROOM = 200, FORMS = 3 };

static double a[ROOM], b[ROOM], c[ROOM], handled;
static int valid_calls;

#define REQUIRE(condition)                                                                         \
  if (!(condition))                                                                                \
  exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition))

#define FIRST(x) x.layout, x.side, x.uplo, x.trans, x.diag, x.m, x.n, x.alpha

static offblas_status call(int form, int wide, arguments x) {
  const void *as[] = {a, x.a}, *bs[] = {b, x.b ? x.b + 50 : NULL};
  void *cs[] = {x.c == b ? b : c, x.c ? x.c + 50 : NULL};
#define BOTH(name, ...) (wide ? name##_64(FIRST(x), __VA_ARGS__) : name(FIRST(x), __VA_ARGS__))
  if (form == 0)
    return BOTH(offblas_ztrmm, x.a, x.lda, x.b, x.ldb, x.c, x.ldc);
  if (form == 1)
    return BOTH(offblas_ztrmm_batch, as, x.lda, bs, x.ldb, cs, x.ldc, x.batch);
  return BOTH(offblas_ztrmm_batch_strided, x.a, x.lda, x.stride_a, x.b, x.ldb, x.stride_b, x.c,
              x.ldc, x.stride_c, x.batch);
}

static void expect(offblas_status status, int first_form, arguments x, int line) {
  for (int form = first_form; form < FORMS; form++)
    for (int wide = 0; wide < 2; wide++) {
      for (int i = 0; i < ROOM; i++)
        a[i] = b[i] = c[i] = 7;
      if (call(form, wide, x) != status)
        exit(fprintf(stderr, "line %d: %s\n", line, offblas_status_text(call(form, wide, x))));
      for (int i = 0; i < ROOM && status; i++)
        REQUIRE(b[i] == 7 && c[i] == 7);
      valid_calls += !status && x.m && x.batch && *x.alpha;
    }
}

static const double one[] = {1, 0}, zero[] = {0, 0};
static const arguments good = {OFFBLAS_COL_MAJOR,
                               OFFBLAS_LEFT,
                               OFFBLAS_LOWER,
                               OFFBLAS_NO_TRANS,
                               OFFBLAS_UNIT,
                               3,
                               4,
                               3,
                               3,
                               3,
                               25,
                               25,
                               25,
                               2,
                               one,
                               a,
                               b,
                               c};

#define EXPECT(status, first_form, ...)                                                            \
  do {                                                                                             \
    arguments x = good;                                                                            \
    __VA_ARGS__;                                                                                   \
    expect(OFFBLAS_##status, first_form, x, __LINE__);                                             \
  } while (0)

/* The program's own handler hears of a bad argument to a standard routine that its BLAS lacks. */
void xerbla_(const char *name, const int *position, size_t length) {
  handled =
      length == strlen("DTRSM_BATCH") && !strncmp(name, "DTRSM_BATCH", length) ? *position : -1;
}

void dtrsm_batch_(const char *, const char *, const char *, const char *, int *, int *, double *,
                  double **, int *, double **, int *, int *, int *);

/* Two groups, of which the second is bad until its ldb is 2. */
static void check_groups(void) {
  int m[] = {1, 2}, n[] = {1, 1}, ldb[] = {1, 1}, groups = 2, sizes[] = {2, 1};
  double alpha[] = {1, 2}, triangle[] = {2, 1, 0, 4}, x[] = {2, 4, 1, 5};
  double *as[] = {triangle, triangle + 3, triangle}, *bs[] = {x, x + 1, x + 2};
  dtrsm_batch_("LL", "UL", "NN", "NN", m, n, alpha, as, m, bs, ldb, &groups, sizes);
  REQUIRE(handled == 11 && x[0] == 2);
  dtrsm_batch_("LL", "UL", "NN", "NN", m, n, alpha, as, m, bs, m, &groups, sizes);
  REQUIRE(x[0] == 1 && x[1] == 1 && x[2] == 1 && x[3] == 2.25);
  valid_calls++;
}

int main(void) {
  EXPECT(SUCCESS, 0, (void)x);
  EXPECT(BAD_LAYOUT, 0, x.layout = 0);
  EXPECT(BAD_SIDE, 0, x.side = OFFBLAS_UPPER);
  EXPECT(BAD_UPLO, 0, x.uplo = OFFBLAS_LOWER + 1);
  EXPECT(BAD_TRANS, 0, x.trans = OFFBLAS_CONJ_TRANS + 1);
  EXPECT(BAD_DIAG, 0, x.diag = 'U');
  EXPECT(BAD_M, 0, x.m = x.n = -1);
  EXPECT(BAD_N, 0, x.n = -1);
  EXPECT(BAD_ALPHA, 0, x.alpha = NULL);
  EXPECT(BAD_A, 0, x.a = NULL);
  EXPECT(BAD_B, 0, x.b = NULL);
  EXPECT(BAD_C, 0, x.c = NULL);
  EXPECT(BAD_LDA, 0, x.lda = 2);
  EXPECT(BAD_LDA, 0, x.side = OFFBLAS_RIGHT);
  EXPECT(BAD_LDA, 0, x.side = OFFBLAS_RIGHT, x.m = 800, x.n = 900, x.lda = 801, x.ldb = 901,
         x.ldc = 902);
  EXPECT(BAD_LDB, 0, x.ldb = 2);
  EXPECT(BAD_LDB, 0, x.layout = OFFBLAS_ROW_MAJOR);
  EXPECT(BAD_LDC, 0, x.ldc = 2);
  EXPECT(BAD_LDC, 0, x.c = b, x.ldc = 4);
  EXPECT(BAD_BATCH, 1, x.batch = -1);
  EXPECT(BAD_STRIDE_A, 2, x.stride_a = -1);
  EXPECT(BAD_STRIDE_B, 2, x.stride_b = -1);
  EXPECT(BAD_STRIDE_C, 2, x.stride_c = 0);
  EXPECT(SUCCESS, 0, x.m = 0, x.a = x.b = x.c = NULL);
  EXPECT(SUCCESS, 1, x.batch = 0, x.a = x.b = x.c = NULL);
  EXPECT(SUCCESS, 0, x.alpha = zero, x.a = x.b = NULL);
  REQUIRE(c[0] == 0);
  REQUIRE(offblas_zherkx(OFFBLAS_COL_MAJOR, OFFBLAS_LOWER, OFFBLAS_TRANS, 2, 2, one, a, 2, b, 2, 0,
                         c, 2) == OFFBLAS_BAD_TRANS);
  REQUIRE(offblas_dsyrkx(OFFBLAS_COL_MAJOR, OFFBLAS_LOWER, OFFBLAS_TRANS, 2, -1, 1, a, 2, b, 2, 0,
                         c, 2) == OFFBLAS_BAD_K);
  REQUIRE(strstr(offblas_status_text(OFFBLAS_BAD_LDB), "ldb"));
  check_groups();
  printf("%d\n", valid_calls);
  return 0;
}
