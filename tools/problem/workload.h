/* Lists of problems, and the files that they come from. */
#pragma once

#include "tools/problem/problem.h"

typedef struct {
  problem *problems;
  size_t count, capacity;
  double memory;                    /* a problem that needs more bytes is refused */
  char complaint[4 * PROBLEM_TEXT]; /* why the last call failed */
} workload;

/* Completes and appends a problem. `where` begins the complaint. */
bool workload_add(workload *w, problem p, const char *where);

/* Appends each row of a CSV file. Empty cells, and columns that are missing, keep `defaults`. */
bool workload_read_csv(workload *w, const char *path, const problem *defaults);

/* Appends each rocblas-bench line of a script or log, and passes over its other lines. */
bool workload_read_replay(workload *w, const char *path, const problem *defaults);

/* Applies one of rocblas-bench's options, without its dashes. Returns nullptr or a complaint. */
const char *workload_apply_option(problem *p, const char *name, const char *value);
