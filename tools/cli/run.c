/* offblas run */
#include "tools/cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: offblas run [--report[=FILE]] [--] COMMAND [ARGUMENT]...\n"
    "Runs a command with OffBLAS preloaded.\n"
    "\n"
    "  --report       print at exit what ran where, and why\n"
    "  --report=FILE  write that as JSON, with %p standing for the process id\n";

static void append_to(const char *variable, const char *item) {
  const char *before = getenv(variable);
  char *value;
  if (asprintf(&value, "%s%s%s", before ? before : "", before && *before ? ":" : "", item) < 0 ||
      setenv(variable, value, 1))
    command_fail("%s", strerror(errno));
  free(value);
}

/* The loader splits LD_PRELOAD at spaces too, but its library path only at
 * colons and semicolons. */
static void preload(void) {
  char *library = strdup(command_library());
  if (!library || strchr(library, ':') || (strchr(library, ' ') && strchr(library, ';')))
    command_fail("the loader cannot preload from %s: move it to a path without : or ;",
                 command_library());
  char *name = strrchr(library, '/') + 1;
  const int has_space = strchr(library, ' ') != nullptr;
  append_to("LD_PRELOAD", has_space ? name : library);
  name[-1] = 0;
  if (has_space)
    append_to("LD_LIBRARY_PATH", library);
  free(library);
}

/* The library reads the settings as it loads. Their mistakes are the command's to report, once. */
void *command_preload(const char *program) {
  preload();
  setenv("OFFBLAS_EAGER", "1", 0);
  const int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(STDERR_FILENO);
  void *library = dlopen(command_library(), RTLD_NOW);
  if (errors >= 0)
    dup2(errors, STDERR_FILENO);
  if (!library)
    command_fail("%s", dlerror());
  ((void (*)(const char *))dlsym(library, "offblas_start"))(command_find_program(program));
  return library;
}

int command_run(int count, char **arguments) {
  for (const char *option = ""; count && **arguments == '-' && strcmp(option, "--") != 0; count--) {
    option = *arguments++;
    if (!strcmp(option, "--help") || !strcmp(option, "-h"))
      command_help(usage);
    if (!strcmp(option, "--report") || strstr(option, "--report=") == option)
      setenv("OFFBLAS_REPORT", strchr(option, '=') ? strchr(option, '=') + 1 : "1", 1);
    else if (strcmp(option, "--") != 0)
      command_fail("'%s' is not an option\n%s", option, usage);
  }
  if (!count)
    command_fail("a command to run is needed\n%s", usage);
  command_preload(*arguments);
  /* Becoming the command passes on its signals and exit status. The failures' are a shell's. */
  execvp(*arguments, arguments);
  const int error = errno;
  fprintf(stderr, "offblas: %s: %s\n", *arguments, strerror(error));
  _exit(error == ENOENT ? 127 : 126); /* with no report of this process's own */
}
