/* offblas selftest: the oracle, on seeded random calls or on those of a file. */
#include "core/host/clock.h"
#include "tools/cli/command.h"
#include "tools/problem/oracle.h"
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
    "\n"
    "  --count N        the number of calls (1500)\n"
    "  --largest N      the largest dimension (1500)\n"
    "  --seed N         which calls (1)\n"
    "  --workload FILE  run the calls of this CSV file instead\n"
    "  --repeats N      run each call N more times, and require the same bits\n"
    "  --anywhere       keep OFFBLAS_MODE, and accept calls that ran on the CPU\n";

enum { MOST_LISTED = 20 };

typedef struct {
  oracle oracle;
  workload workload;
  int64_t count, largest, seed;
} selftest;

static void read_arguments(selftest *t, int count, char **arguments) {
  static const struct option options[] = {
      {"count", required_argument, NULL, 'c'},   {"largest", required_argument, NULL, 'l'},
      {"seed", required_argument, NULL, 's'},    {"workload", required_argument, NULL, 'w'},
      {"repeats", required_argument, NULL, 'r'}, {"anywhere", no_argument, NULL, 'a'},
      {"help", no_argument, NULL, 'h'},          {0}};
  const problem blank = problem_blank();
  for (int option; (option = getopt_long(count + 1, arguments - 1, "h", options, NULL)) != -1;)
    if (option == 'c')
      t->count = command_number("--count", optarg, 1, INT32_MAX);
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
}

int command_selftest(int count, char **arguments) {
  selftest t = {.oracle = {.must_offload = true},
                .workload = {.memory = INFINITY},
                .count = 1500,
                .largest = 1500,
                .seed = 1};
  read_arguments(&t, count, arguments);
  if (t.oracle.must_offload)
    setenv("OFFBLAS_MODE", "gpu", 1);
  t.oracle.library = command_open_library();
  if (!count) {
    command_describe(t.oracle.library);
    if (((int (*)(char, double *, double *))dlsym(t.oracle.library, "offblas_measure_gpu"))(
            's', &(double){0}, &(double){0}))
      command_fail("there is no GPU to test");
  }
  const double began = clock_seconds();
  const int64_t total = t.workload.count ? (int64_t)t.workload.count : t.count;
  int64_t failures = 0;
  uint64_t state = (uint64_t)t.seed;
  for (int64_t i = 0; i < total; i++) {
    const problem p =
        t.workload.count ? t.workload.problems[i] : random_awkward_problem(&state, t.largest);
    const char *complaint = oracle_check(&t.oracle, &p, (uint64_t)(t.seed + i));
    if (complaint && failures++ < MOST_LISTED) {
      char text[PROBLEM_TEXT];
      problem_describe(&p, text);
      printf("FAILED %s: %s\n", text, complaint);
      fflush(stdout);
    }
  }
  printf("%ld of %ld calls passed in %.1f s. The largest error was %.2f of the bound.\n",
         total - failures, total, clock_seconds() - began, t.oracle.worst);
  free(t.workload.problems);
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
