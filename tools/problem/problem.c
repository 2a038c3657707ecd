#include "tools/problem/problem.h"

#include <stdio.h>
#include <string.h>

const routine routines[] = {
    {"gemm", "tTmnkxAByC", GENERAL, GENERAL, false, true},
    {"symm", "sumnxAByC", SYMMETRIC, GENERAL, false, false},
    {"hemm", "sumnxAByC", HERMITIAN, GENERAL, true, false},
    {"syrk", "utnkxAyC", GENERAL, SYMMETRIC, false, false},
    {"herk", "utnkXAYC", GENERAL, HERMITIAN, true, false},
    {"syr2k", "utnkxAByC", GENERAL, SYMMETRIC, false, false},
    {"her2k", "utnkxABYC", GENERAL, HERMITIAN, true, false},
    {"trmm", "sutdmnxAB", TRIANGULAR, GENERAL, false, true},
    {"trsm", "sutdmnxAB", TRIANGULAR, GENERAL, false, true},
    {"gemmt", "utTnkxAByC", GENERAL, TRIANGULAR, false, false},
    {"gemmtr", "utTnkxAByC", GENERAL, TRIANGULAR, false, false},
    {"gemm3m", "tTmnkxAByC", GENERAL, GENERAL, true, false},
    {"syrkx", "utnkxAByC", GENERAL, SYMMETRIC, false, false},
    {"herkx", "utnkxABYC", GENERAL, HERMITIAN, true, false},
};

const int routine_count = sizeof routines / sizeof *routines;

problem problem_blank(void) {
  return (problem){.side = 'L',
                   .uplo = 'L',
                   .trans = {'N', 'N'},
                   .diag = 'N',
                   .m = -1,
                   .n = -1,
                   .k = -1,
                   .batch = 1,
                   .ld = {-1, -1, -1},
                   .stride = {-1, -1, -1},
                   .alpha = 1,
                   .calls = 1};
}

bool problem_takes(const problem *p, char argument) {
  return strchr(p->routine->arguments, argument);
}

bool problem_is(const problem *p, const char *name) { return !strcmp(p->routine->name, name); }

bool problem_is_extension(const problem *p) {
  return problem_is(p, "syrkx") || problem_is(p, "herkx") ||
         (problem_is(p, "trmm") && (p->batching != SINGLE || !p->in_place));
}

storage problem_storage(const problem *p, int matrix) {
  int64_t height = p->m, width = p->n;
  char trans = 'N';
  if (matrix == A) {
    height = problem_takes(p, 's') ? p->k : p->m;
    width = p->k;
    trans = p->trans[0];
  } else if (matrix == B && !problem_takes(p, 's')) {
    height = problem_takes(p, 'T') ? p->k : p->n;
    width = problem_takes(p, 'T') ? p->n : p->k;
    trans = p->trans[problem_takes(p, 'T')];
  }
  const bool swapped = (trans != 'N') != p->row_major;
  const bool absent = matrix == B && (p->in_place || !problem_takes(p, 'B'));
  return (storage){
      .length = swapped ? width : height,
      .runs = absent    ? 0
              : swapped ? height
                        : width,
      .ld = p->ld[matrix],
      .stride = p->stride[matrix],
      .count = p->stride[matrix] || !p->batch ? p->batch : 1,
      .structure = matrix == A   ? p->routine->a
                   : matrix == C ? p->routine->c
                                 : GENERAL,
      .upper = (p->uplo == 'U') != p->row_major,
      .unit = matrix == A && p->routine->a == TRIANGULAR && p->diag == 'U',
  };
}

void storage_run(const storage *s, int64_t run, int64_t *first, int64_t *end) {
  *first = s->structure == GENERAL || s->upper ? 0 : run + s->unit;
  *end = s->structure == GENERAL || !s->upper ? s->length : run + 1 - s->unit;
}

double storage_span(const storage *s) {
  if (!s->count || !s->runs || !s->length)
    return 0;
  return (double)(s->count - 1) * (double)s->stride + (double)(s->runs - 1) * (double)s->ld +
         (double)s->length;
}

double problem_flops(const problem *p) {
  const bool halved =
      p->routine->a == TRIANGULAR || (p->routine->c != GENERAL && !strstr(p->routine->name, "2k"));
  return (double)p->m * (double)p->n * (double)p->k * (double)p->batch * (halved ? 1 : 2) *
         (problem_is_complex(p) ? 4 : 1);
}

double problem_bytes(const problem *p) {
  double elements = 0;
  for (int matrix = A; matrix < MATRICES; matrix++) {
    const storage s = problem_storage(p, matrix);
    const double runs = s.structure == GENERAL ? (double)s.runs : (double)(s.runs + 1) / 2;
    elements += (double)s.length * runs * (double)s.count *
                (matrix == C && (p->in_place || p->beta != 0) ? 2 : 1);
  }
  return elements * (double)problem_element(p);
}

void problem_name(const problem *p, char name[PROBLEM_TEXT]) {
  static const char *const suffixes[] = {"", "_batch", "_batch_strided"};
  snprintf(name, PROBLEM_TEXT, "%c%s%s", p->precision, p->routine->name, suffixes[p->batching]);
}

void problem_flags(const problem *p, char flags[8]) {
  const char values[] = {p->side, p->uplo, p->trans[0], p->trans[1], p->diag};
  for (int i = 0; i < 5; i++)
    if (problem_takes(p, "sutTd"[i]))
      *flags++ = values[i];
  *flags = 0;
}

void problem_describe(const problem *p, char text[PROBLEM_TEXT]) {
  static const char *const interfaces[] = {"fortran", "fortran64", "cblas", "cblas64"};
  char flags[8];
  problem_name(p, text);
  problem_flags(p, flags);
  const size_t used = strlen(text);
  snprintf(text + used, PROBLEM_TEXT - used,
           " %s m=%ld n=%ld k=%ld ld=%ld,%ld,%ld stride=%ld,%ld,%ld batch=%ld alpha=%g%+gi "
           "beta=%g%+gi %s%s%s",
           flags, p->m, p->n, p->k, p->ld[A], p->ld[B], p->ld[C], p->stride[A], p->stride[B],
           p->stride[C], p->batch, creal(p->alpha), cimag(p->alpha), creal(p->beta), cimag(p->beta),
           interfaces[p->interface], p->row_major ? " row-major" : "",
           p->in_place ? " in place" : "");
}
