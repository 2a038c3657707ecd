/* What the command line of offblas bench asks for. */
#pragma once

#include "tools/bench/results.h"
#include "tools/problem/workload.h"

typedef struct {
  workload workload;
  library_under_test libraries[MOST_LIBRARIES];
  int under_test_count;
  method method;
  bool csv, decisions;
} bench_request;

/* Exits with a message if the arguments are wrong. */
void bench_request_read(bench_request *r, int count, char **arguments);
