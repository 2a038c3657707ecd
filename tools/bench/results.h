/* The benchmark's output: a row for each problem as it finishes, then a summary. */
#pragma once

#include "tools/bench/library_under_test.h"

enum { MOST_LIBRARIES = 64 };

/* A ratio, over the rows where it is known. */
typedef struct {
  double log_sum, least, most;
  int count;
} spread;

typedef struct {
  bool csv;
  bool decisions; /* columns 1 and 2 are OffBLAS held to the GPU and to the CPU */
  const char *labels[MOST_LIBRARIES];
  int columns; /* the first is OffBLAS */
  spread ratios[MOST_LIBRARIES], over_floor, over_best, choice;
  double totals[MOST_LIBRARIES][2]; /* seconds times calls: theirs and ours, over the same rows */
} results;

void results_begin(const results *r);

/* `floor` is 0 if it is not known. */
void results_add(results *r, const problem *p, const timing *timings, double floor);

void results_end(const results *r);
