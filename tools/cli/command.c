#include "tools/cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void command_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("offblas: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(2);
}

void command_help(const char *usage) {
  fputs(usage, stdout);
  exit(EXIT_SUCCESS);
}

void command_refuse_options(int count, char **arguments, int most, const char *usage) {
  if (count && (!strcmp(*arguments, "--help") || !strcmp(*arguments, "-h")))
    command_help(usage);
  if (count > most || (count && **arguments == '-'))
    command_fail("'%s' is not expected\n%s", arguments[count - 1], usage);
}

const char *command_find_program(const char *name) {
  static char path[PATH_MAX];
  for (const char *folders = strchr(name, '/') ? nullptr : getenv("PATH"); folders;) {
    snprintf(path, sizeof path, "%.*s/%s", (int)strcspn(folders, ":"), folders, name);
    if (!access(path, X_OK))
      return path;
    folders = strchr(folders, ':') ? strchr(folders, ':') + 1 : nullptr;
  }
  return name;
}

int64_t command_number(const char *name, const char *text, int64_t least, int64_t most) {
  char *end;
  const int64_t value = strtoll(text, &end, 10);
  if (end == text || *end || value < least || value > most)
    command_fail("%s is '%s', but must be a whole number from %ld to %ld", name, text, least, most);
  return value;
}

const char *command_library(void) {
  static char path[PATH_MAX];
  char folder[PATH_MAX], candidate[2 * PATH_MAX];
  if (!realpath("/proc/self/exe", folder))
    command_fail("cannot find this program's folder: %s", strerror(errno));
  *strrchr(folder, '/') = 0;
  const char *const places[] = {".", OFFBLAS_LIBRARY_FOLDER};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    snprintf(candidate, sizeof candidate, "%s/%s/liboffblas.so.0", folder, places[i]);
    if (realpath(candidate, path))
      return path;
  }
  command_fail("liboffblas.so.0 is neither in %s nor in %s/%s", folder, folder,
               OFFBLAS_LIBRARY_FOLDER);
}

void *command_open_library(void) {
  void *library = dlopen(command_library(), RTLD_NOW);
  if (!library)
    command_fail("%s", dlerror());
  return library;
}

double command_free_memory(void) {
  FILE *file = fopen("/proc/meminfo", "r");
  double bytes = (double)sysconf(_SC_AVPHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  for (char line[128]; file && fgets(line, sizeof line, file);)
    if (strstr(line, "MemAvailable:"))
      bytes = strtod(strchr(line, ':') + 1, nullptr) * 1024;
  if (file)
    fclose(file);
  return bytes;
}
