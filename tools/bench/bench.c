/* offblas bench */
#include "tools/bench/request.h"
#include "tools/cli/command.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { GPU_SIDE = 1, CPU_SIDE = 2, MOST_ROUNDS = 3 };

/* A call that ran on the GPU for this long is not timed again with OffBLAS held there. */
static constexpr double long_call = 0.01;

/* Known for a precision once it is first needed. */
typedef struct {
  bool has_ceilings, has_cpu_peak;
  double link, rate, cpu_peak;
} limits;

/* The larger of the time to cross the link and the time to compute on resident data. */
static double floor_of(bench_request *r, limits *l, const problem *p) {
  if (!l->has_ceilings && under_test_ceilings(r->libraries, p->precision, &l->link, &l->rate))
    fprintf(stderr, "floor for %c: link %.1f GB/s, resident gemm %.1f TFLOP/s\n", p->precision,
            l->link * 1e-9, l->rate * 1e-12);
  l->has_ceilings = true;
  return l->link > 0 ? fmax(problem_bytes(p) / l->link, problem_flops(p) / l->rate) : 0;
}

/* No call beats the rate of a large gemm by much, so that rate bounds the CPU's time from below. */
static double cpu_bound(bench_request *r, limits *l, const problem *p) {
  if (!l->has_cpu_peak) {
    problem gemm = problem_blank();
    gemm.routine = routines;
    gemm.precision = p->precision;
    gemm.n = problem_is_complex(p) ? 1024 : 1536;
    problem_complete(&gemm);
    const timing t = under_test_time(&r->libraries[CPU_SIDE], &gemm, &r->method, 0.1);
    l->cpu_peak = t.seconds > 0 ? 1.5 * problem_flops(&gemm) / t.seconds : INFINITY;
    l->has_cpu_peak = true;
  }
  return problem_flops(p) / l->cpu_peak;
}

static int column_of(results *table, const char *label) {
  int column = 0;
  while (column < table->columns && strcmp(table->labels[column], label) != 0)
    column++;
  table->labels[column] = label;
  table->columns += column == table->columns;
  return column;
}

/* Keeps each column's best. Returns whether every library with the routine gave the right result.
 */
static bool run_row(bench_request *r, results *table, limits *l, const problem *p, timing *best) {
  bool right = true;
  for (int i = 0; i < r->under_test_count; i++) {
    timing *so_far = &best[column_of(table, r->libraries[i].label)];
    double timeout = so_far->result_kind == TIMED ? 1.15 * so_far->seconds : INFINITY;
    timing t = {.result_kind = CUT_SHORT};
    if (r->decisions && i == CPU_SIDE && best[GPU_SIDE].result_kind == TIMED &&
        best[GPU_SIDE].on_gpu) {
      timeout = 1.5 * best[GPU_SIDE].seconds;
      t.seconds = cpu_bound(r, l, p);
    }
    if (r->decisions && i == GPU_SIDE && best->on_gpu && best->seconds > long_call)
      t = best[0];
    else if (t.seconds <= timeout)
      t = under_test_time(&r->libraries[i], p, &r->method, timeout);
    if (t.result_kind == NO_LIBRARY)
      command_fail("%s could not be loaded", r->libraries[i].path);
    if (r->libraries[i].nvblas_tile &&
        (i + 1 == r->under_test_count || !r->libraries[i + 1].nvblas_tile))
      usleep(150000); /* for a while after NVBLAS's turn, the next library runs at half speed */
    right &= t.result_kind < WRONG;
    if (so_far->result_kind < WRONG &&
        (t.result_kind >= WRONG || so_far->result_kind == LACKS_ROUTINE ||
         t.seconds < so_far->seconds))
      *so_far = t;
  }
  return right;
}

/* One side's time for a short call varies by more than this, so all three are then timed again. */
static bool is_in_doubt(const timing *best) {
  return best->seconds > 1.15 * fmin(best[GPU_SIDE].seconds, best[CPU_SIDE].seconds);
}

int command_bench(int count, char **arguments) {
  static bench_request r;
  bench_request_read(&r, count, arguments);
  results table = {.csv = r.csv, .decisions = r.decisions};
  for (int i = 0; i < r.under_test_count; i++)
    column_of(&table, r.libraries[i].label);
  limits known[4] = {};
  const bool shows_progress = isatty(STDERR_FILENO);
  bool right = true;
  for (size_t i = 0; i < r.workload.count; i++) {
    const problem *p = &r.workload.problems[i];
    limits *l = &known[problem_is_double(p) + 2 * problem_is_complex(p)];
    const double floor = floor_of(&r, l, p);
    timing best[MOST_LIBRARIES];
    for (int column = 0; column < MOST_LIBRARIES; column++)
      best[column] = (timing){.result_kind = LACKS_ROUTINE};
    if (shows_progress)
      fprintf(stderr, "timing %zu of %zu\r", i + 1, r.workload.count);
    int rounds = 0;
    do {
      usleep(rounds ? 120000 : 0); /* until OpenBLAS's threads have stopped spinning */
      right &= run_row(&r, &table, l, p, best);
    } while (r.decisions && ++rounds < MOST_ROUNDS && is_in_doubt(best));
    if (shows_progress)
      fputs("\033[K", stderr);
    if (!i)
      results_begin(&table);
    results_add(&table, p, best, floor);
  }
  results_end(&table);
  for (int i = 0; i < r.under_test_count; i++)
    under_test_dismiss(&r.libraries[i]);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
