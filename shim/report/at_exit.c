/* Delivers the report. Children inherit the setting, so several processes may come to one file. */
#include "shim/report/counters.h"
#include "shim/report/report.h"
#include "shim/settings/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* The process whose report of some calls went into the file while we ran, or 0. */
static int contemporary(FILE *file, const struct stat *status) {
  const struct timespec since = counters_since(), written = status->st_mtim;
  int pid;
  long gpu_calls, cpu_calls;
  if (written.tv_sec != since.tv_sec ? written.tv_sec < since.tv_sec
                                     : written.tv_nsec < since.tv_nsec)
    return 0;
  /* NOLINTNEXTLINE(cert-err34-c): we wrote these numbers */
  return fscanf(file, REPORT_JSON_HEAD, &pid, &gpu_calls, &cpu_calls) == 3 && gpu_calls + cpu_calls
             ? pid
             : 0;
}

/* Copies the report that is in the file to PATH.PID. */
static void set_aside(FILE *file, const char *path, int pid) {
  char other[PATH_MAX + 16];
  snprintf(other, sizeof other, "%s.%d", path, pid);
  FILE *copy = fopen(other, "we");
  if (!copy)
    return;
  sendfile(fileno(copy), fileno(file), &(off_t){0}, INT_MAX);
  fclose(copy);
}

/* The last process to exit, as a rule the parent, keeps the name, unless it has nothing to say. */
static bool write_file(const char *path) {
  const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r+");
  if (!file)
    return false;
  struct stat status;
  const counters total = counters_sum(-1, -1);
  flock(descriptor, LOCK_EX);
  const bool regular = !fstat(descriptor, &status) && S_ISREG(status.st_mode);
  const int other = regular ? contemporary(file, &status) : 0;
  if (!other || total.calls[ON_GPU] + total.calls[ON_CPU]) {
    if (other)
      set_aside(file, path, other);
    if (!regular || (!fseek(file, 0, SEEK_SET) && !ftruncate(descriptor, 0)))
      report_json(file);
  }
  return !fclose(file);
}

__attribute__((destructor)) static void deliver(void) {
  char path[PATH_MAX], *text;
  size_t length;
  if (!settings.report.on)
    return;
  settings_expand(&settings.report, path);
  if (*path && write_file(path))
    return;
  if (*path)
    fprintf(stderr, "offblas: OFFBLAS_REPORT: cannot write %s: %s\n", path, strerror(errno));
  /* In one piece, so that the tables of several processes do not mix. */
  FILE *table = open_memstream(&text, &length);
  if (table) {
    report_table(table);
    fclose(table);
    dprintf(STDERR_FILENO, "%s", text);
    free(text);
  }
}
