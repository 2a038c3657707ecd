/* A library under test. Each runs in a process of its own, with its own settings, and is stopped
 * while another has its turn: so no two see each other's symbols or compete with their spinning
 * threads. */
#pragma once

#include "tools/problem/problem.h"

#include <sys/types.h>

enum { MOST_SETTINGS = 16 };

typedef struct {
  int repeats; /* the least number of timed calls */
  bool fresh_output, huge_pages;
} method;

typedef struct {
  const char *label, *path; /* of those with one label, the best counts */
  char *settings[MOST_SETTINGS];
  int setting_count;
  bool loop;       /* run batches as loops of single calls */
  int nvblas_tile; /* if not 0, this is NVBLAS, on the CPU library `nvblas_cpu` */
  const char *nvblas_cpu;
  pid_t process;
  int socket;
} library_under_test;

typedef enum { TIMED, CUT_SHORT, LACKS_ROUTINE, WRONG, CRASHED, NO_LIBRARY } result_kind;

typedef struct {
  result_kind result_kind;
  double seconds; /* the median; or, when cut short, the one run or a bound from below */
  bool on_gpu;
} timing;

/* Times a problem, but gives up after one call that takes longer than `timeout` seconds. */
timing under_test_time(library_under_test *c, const problem *p, const method *how, double timeout);

/* The GPU's limits, if the library is OffBLAS and has one. */
bool under_test_ceilings(library_under_test *c, char precision, double *link, double *rate);

void under_test_dismiss(library_under_test *c);
