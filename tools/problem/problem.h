/* A level-3 call as a user writes it down. The benchmark and the oracle are both built on this, and
 * share no code with the library that they check. */
#pragma once

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

enum { A, B, C, MATRICES };

typedef enum { GENERAL, SYMMETRIC, HERMITIAN, TRIANGULAR } structure;
typedef enum { SINGLE, LISTED, STRIDED } batching;
typedef enum { FORTRAN, FORTRAN64, CBLAS, CBLAS64, INTERFACES } interface;

typedef struct {
  const char *name;
  /* One letter each: side, uplo, t and T for the two trans, diag, m, n, k, x for alpha and y for
   * beta (capitals if always real), and the matrices A, B and C. */
  const char *arguments;
  structure a, c;
  bool complex_only, batches;
} routine;

extern const routine routines[];
extern const int routine_count;

typedef struct {
  const routine *routine;
  char precision, side, uplo, trans[2], diag;
  batching batching;
  interface interface;
  bool row_major;
  int64_t m, n, k, batch;
  int64_t ld[MATRICES], stride[MATRICES]; /* -1 until problem_complete makes them the least */
  double complex alpha, beta;
  double calls;  /* its weight in a total */
  bool in_place; /* C is B: always for trsm, and for trmm without an ldc */
} problem;

enum { PROBLEM_TEXT = 256 };

problem problem_blank(void);

/* Sets a field by its name in a workload or on rocblas-bench's command line. Each of these three
 * returns nullptr or a complaint, which lasts until the next call. */
const char *problem_set(problem *p, const char *field, const char *value);

/* Fills in what was left out, and checks the whole. */
const char *problem_complete(problem *p);

/* Refuses a problem whose operands would not fit `bytes`. */
const char *problem_fits(const problem *p, double bytes);

bool problem_has_field(const char *field);

static inline bool problem_is_complex(const problem *p) {
  return p->precision == 'c' || p->precision == 'z';
}
static inline bool problem_is_double(const problem *p) {
  return p->precision == 'd' || p->precision == 'z';
}
static inline int64_t problem_element(const problem *p) {
  return 4 << (problem_is_complex(p) + problem_is_double(p));
}

bool problem_takes(const problem *p, char argument);
bool problem_is(const problem *p, const char *name);

/* Whether only offblas.h has the routine. */
bool problem_is_extension(const problem *p);

/* A matrix as it lies in memory: `runs` runs of `length` elements, in either layout. */
typedef struct {
  int64_t length, runs, ld, stride, count;
  structure structure;
  bool upper, unit; /* as if runs were columns */
} storage;

/* Has no runs if the routine has no such matrix of its own. */
storage problem_storage(const problem *p, int matrix);

/* The referenced elements [*first, *end) of a run. */
void storage_run(const storage *s, int64_t run, int64_t *first, int64_t *end);

/* From the first element to the last, in elements. */
double storage_span(const storage *s);

double problem_flops(const problem *p);
double problem_bytes(const problem *p); /* those read, and those written */

/* The name, such as dgemm_batch, and the flags, such as NT. */
void problem_name(const problem *p, char name[PROBLEM_TEXT]);
void problem_flags(const problem *p, char flags[8]);
void problem_describe(const problem *p, char text[PROBLEM_TEXT]);
