#include "tools/cli/command.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: offblas COMMAND [ARGUMENT]...\n"
    "\n"
    "  run        run a program with its BLAS and LAPACK calls offloaded\n"
    "  compare    time a program on the CPU and with OffBLAS\n"
    "  init       print the code that turns OffBLAS on inside R or Julia\n"
    "  info       say what was found, what is missing, and when the GPU wins\n"
    "  calibrate  measure this machine again\n"
    "  serve      run the server that owns the GPU, which is otherwise started on need\n"
    "  stop       end the server\n"
    "  bench      time OffBLAS beside other BLAS libraries\n"
    "  selftest   check results on this machine's GPU\n"
    "\n"
    "Each command takes --help. offblas --version prints the version.\n";

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    int (*run)(int, char **);
  } commands[] = {{"run", command_run},
                  {"info", command_info},
                  {"calibrate", command_calibrate},
                  {"serve", command_serve},
                  {"stop", command_stop},
                  {"bench", command_bench},
                  {"selftest", command_selftest},
                  {"compare", command_compare},
                  {"init", command_init}};
  if (count < 2)
    command_fail("a command is needed\n%s", usage);
  if (!strcmp(arguments[1], "--help") || !strcmp(arguments[1], "-h") ||
      !strcmp(arguments[1], "help"))
    command_help(usage);
  if (!strcmp(arguments[1], "--version"))
    command_help("offblas " OFFBLAS_VERSION "\n");
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
    if (!strcmp(arguments[1], commands[i].name))
      return commands[i].run(count - 2, arguments + 2);
  command_fail("'%s' is not a command\n%s", arguments[1], usage);
}
