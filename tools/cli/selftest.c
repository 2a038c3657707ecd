/* offblas selftest: the oracle, on seeded random calls or on those of a file. */
#include "core/host/clock.h"
#include "tools/cli/command.h"
#include "tools/problem/hard_cases.h"
#include "tools/problem/random.h"
#include "tools/problem/workload.h"

#include <dlfcn.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: offblas selftest [OPTION]...\n"
    "Runs random level-3 calls on the GPU, between guard pages, and checks every result.\n"
    "Then does the same for eigenproblems and SVDs of hard matrices.\n"
    "\n"
    "  --count N        the number of calls (1500)\n"
    "  --hard N         the number of hard matrices (48, or 0 with --count or --workload)\n"
    "  --largest N      the largest dimension (1500)\n"
    "  --seed N         which calls (1)\n"
    "  --workload FILE  run the calls of this CSV file instead\n"
    "  --repeats N      run each call N more times, and require the same bits\n"
    "  --anywhere       keep OFFBLAS_MODE, and accept calls that ran on the CPU\n";

enum { MOST_LISTED = 20 };

typedef struct {
  oracle oracle;
  workload workload;
  int64_t count, hard, largest, seed;
  uint64_t random;
} selftest;

static void read_arguments(selftest *t, int count, char **arguments) {
  static const struct option options[] = {{"count", required_argument, nullptr, 'c'},
                                          {"largest", required_argument, nullptr, 'l'},
                                          {"seed", required_argument, nullptr, 's'},
                                          {"workload", required_argument, nullptr, 'w'},
                                          {"repeats", required_argument, nullptr, 'r'},
                                          {"anywhere", no_argument, nullptr, 'a'},
                                          {"hard", required_argument, nullptr, 'H'},
                                          {"help", no_argument, nullptr, 'h'},
                                          {}};
  const problem blank = problem_blank();
  for (int option; (option = getopt_long(count + 1, arguments - 1, "h", options, nullptr)) != -1;)
    if (option == 'c')
      t->count = command_number("--count", optarg, 1, INT32_MAX);
    else if (option == 'H')
      t->hard = command_number("--hard", optarg, 0, INT32_MAX);
    else if (option == 'l')
      t->largest = command_number("--largest", optarg, 1, 16384);
    else if (option == 's')
      t->seed = command_number("--seed", optarg, 0, INT32_MAX);
    else if (option == 'r')
      t->oracle.repeats = (int)command_number("--repeats", optarg, 0, 1000);
    else if (option == 'a')
      t->oracle.must_offload = false;
    else if (option == 'h')
      command_help(usage);
    else if (option != 'w' || !workload_read_csv(&t->workload, optarg, &blank))
      command_fail("%s", option == 'w' ? t->workload.complaint : "see offblas selftest --help");
  if (optind <= count)
    command_fail("'%s' is not an option. See offblas selftest --help", arguments[optind - 1]);
  t->hard = t->hard >= 0 ? t->hard : t->count || t->workload.count ? 0 : 48;
  t->count = t->workload.count ? (int64_t)t->workload.count : t->count ? t->count : 1500;
}

static const char *check_call(selftest *t, int64_t i, char text[PROBLEM_TEXT]) {
  const problem p =
      t->workload.count ? t->workload.problems[i] : random_awkward_problem(&t->random, t->largest);
  problem_describe(&p, text);
  return oracle_check(&t->oracle, &p, (uint64_t)(t->seed + i));
}

static const char *check_hard_case(selftest *t, int64_t i, char text[PROBLEM_TEXT]) {
  return hard_case_check(&t->oracle, (uint64_t)(t->seed + i), t->largest, text);
}

/* Returns the number of failures. */
static int64_t check_all(selftest *t, int64_t total, const char *what,
                         const char *check(selftest *, int64_t, char[PROBLEM_TEXT])) {
  const double began = clock_seconds();
  int64_t failures = 0;
  t->oracle.worst = 0;
  for (int64_t i = 0; i < total; i++) {
    char text[PROBLEM_TEXT];
    const char *complaint = check(t, i, text);
    if (complaint && failures++ < MOST_LISTED) {
      printf("FAILED %s: %s\n", text, complaint);
      fflush(stdout);
    }
  }
  if (total)
    printf("%ld of %ld %s passed in %.1f s. The largest error was %.2f of the bound.\n",
           total - failures, total, what, clock_seconds() - began, t->oracle.worst);
  fflush(stdout);
  return failures;
}

int command_selftest(int count, char **arguments) {
  selftest t = {.oracle = {.must_offload = true},
                .workload = {.memory = INFINITY},
                .hard = -1,
                .largest = 1500,
                .seed = 1};
  read_arguments(&t, count, arguments);
  if (t.oracle.must_offload)
    setenv("OFFBLAS_MODE", "gpu", 1);
  t.oracle.library = command_open_library();
  if (!count) {
    command_describe(t.oracle.library);
    if (((int (*)(char, double *, double *))dlsym(t.oracle.library, "offblas_measure_gpu"))(
            's', &(double){}, &(double){}))
      command_fail("there is no GPU to test");
  }
  t.random = (uint64_t)t.seed;
  int64_t failures = check_all(&t, t.count, "calls", check_call);
  failures += check_all(&t, t.hard, "hard matrices", check_hard_case);
  free(t.workload.problems);
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
