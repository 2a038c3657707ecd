/* offblas compare */
#include "core/host/clock.h"
#include "tools/cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: offblas compare [--] COMMAND [ARGUMENT]...\n"
    "Runs a command twice: on the CPU alone, and then as offblas run does. Prints on stderr how\n"
    "long each run took, whole and by routine. A routine's seconds are summed over all threads "
    "and\n"
    "processes.\n";

enum { CPU_RUN, USUAL_RUN, RUNS, MOST_ROWS = 1024 };

typedef struct {
  char name[32];
  double seconds[RUNS];
} row;

static row rows[MOST_ROWS];
static int row_count;

static void note_routine(const char *name, double seconds, void *run) {
  row *r = rows;
  while (r < rows + row_count && strcmp(r->name, name) != 0)
    r++;
  if (r == rows + MOST_ROWS)
    return;
  row_count += r == rows + row_count;
  snprintf(r->name, sizeof r->name, "%s", name);
  r->seconds[*(int *)run] = seconds;
}

/* A command that fails ends the comparison, with a shell's status. This process's own report is
 * never printed. */
static double time_command(char **command) {
  pid_t child;
  int status;
  const double began = clock_seconds();
  const int error = posix_spawnp(&child, *command, nullptr, nullptr, command, environ);
  if (error || waitpid(child, &status, 0) < 0) {
    fprintf(stderr, "offblas: %s: %s\n", *command, strerror(error ? error : errno));
    _exit(error == ENOENT ? 127 : 126);
  }
  if (!status)
    return clock_seconds() - began;
  fprintf(stderr, "offblas: %s failed, so there is nothing to compare\n", *command);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static int longer_first(const void *a, const void *b) {
  const double x = ((const row *)a)->seconds[CPU_RUN], y = ((const row *)b)->seconds[CPU_RUN];
  return (x < y) - (x > y);
}

static void print_row(const row *r) {
  fprintf(stderr, "%-22s %11.6f %11.6f", r->name, r->seconds[CPU_RUN], r->seconds[USUAL_RUN]);
  if (r->seconds[CPU_RUN] > 0 && r->seconds[USUAL_RUN] > 0)
    fprintf(stderr, " %8.2fx", r->seconds[CPU_RUN] / r->seconds[USUAL_RUN]);
  fputc('\n', stderr);
}

/* The command's processes add their figures to this one's, as a pool's workers do. */
int command_compare(int count, char **arguments) {
  const bool has_dashes = count && !strcmp(*arguments, "--");
  if (!has_dashes)
    command_refuse_options(count > 0, arguments, 1, usage);
  if (count == has_dashes)
    command_fail("a command to run is needed\n%s", usage);
  char **command = arguments + has_dashes;
  const char *usual = getenv("OFFBLAS_MODE");
  const char *const modes[RUNS] = {"cpu", usual ? usual : "auto"};
  setenv("OFFBLAS_REPORT", "1", 1);
  void *library = command_preload(*command);
  void (*reset)(void) = dlsym(library, "offblas_reset");
  void (*each_routine)(void (*)(const char *, double, void *), void *) =
      dlsym(library, "offblas_each_routine");
  row whole = {"The whole command", {}};
  for (int run = 0; run < RUNS; run++) {
    setenv("OFFBLAS_MODE", modes[run], 1);
    reset();
    whole.seconds[run] = time_command(command);
    each_routine(note_routine, &run);
  }
  qsort(rows, (size_t)row_count, sizeof *rows, longer_first);
  fprintf(stderr, "%-22s %11s %11s %9s\n", "offblas: seconds", "CPU", "OffBLAS", "ratio");
  print_row(&whole);
  for (const row *r = rows; r < rows + row_count; r++)
    print_row(r);
  _exit(EXIT_SUCCESS);
}
