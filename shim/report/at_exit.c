/* Delivers the report. Children inherit the setting, so several processes may come to one file. */
#include "core/host/safe_write.h"
#include "core/host/shelter.h"
#include "fallback/provider/copies.h"
#include "shim/report/counters.h"
#include "shim/report/report.h"
#include "shim/report/verdict.h"
#include "shim/settings/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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
  /* NOLINTNEXTLINE(*-string-to-number-conversion): we wrote these numbers */
  return fscanf(file, REPORT_JSON_HEAD, &pid, &gpu_calls, &cpu_calls) == 3 && gpu_calls + cpu_calls
             ? pid
             : 0;
}

/* Copies the report that is in the file to PATH.PID. */
static void set_aside(int file, off_t bytes, const char *path, int pid) {
  char other[PATH_MAX + 16], *text = malloc((size_t)bytes);
  snprintf(other, sizeof other, "%s.%d", path, pid);
  const int copy = text && pread(file, text, (size_t)bytes, 0) == bytes
                       ? open(other, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                       : -1;
  if (copy >= 0) {
    safe_write(copy, text, (size_t)bytes);
    close(copy);
  }
  free(text);
}

static bool has_calls(void) {
  const counters total = counters_sum(&ledger_own, -1, -1);
  return total.calls[ON_GPU] + total.calls[ON_CPU] > 0;
}

/* In one piece, so that the reports of several processes do not mix. */
static bool write_report(int file, void write(FILE *)) {
  size_t length;
  char *text = report_text(write, &length);
  const bool is_written = text && safe_write(file, text, length);
  free(text);
  return is_written;
}

/* The last process to exit, as a rule the parent, keeps the name, unless it has nothing to say. */
static bool write_file(const char *path) {
  const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  FILE *file = descriptor < 0 ? nullptr : fdopen(descriptor, "r");
  if (!file)
    return false;
  struct stat status;
  flock(descriptor, LOCK_EX);
  const bool regular = !fstat(descriptor, &status) && S_ISREG(status.st_mode);
  const int other = regular ? contemporary(file, &status) : 0;
  bool is_written = true;
  if (!other || has_calls()) {
    if (other)
      set_aside(descriptor, status.st_size, path, other);
    is_written = (!regular || (!lseek(descriptor, 0, SEEK_SET) && !ftruncate(descriptor, 0))) &&
                 write_report(descriptor, report_json);
  }
  const int error = errno;
  fclose(file);
  errno = error;
  return is_written;
}

/* A process with no calls speaks only if no other would. */
static bool is_silent(void) {
  if (ledger_shared() && !ledger_is_mine())
    return ledger_is_anothers() || !verdict_has_calls(&ledger_own);
  return !verdict_has_calls(ledger_reported()) && ledger_parent_is_preloaded();
}

static void deliver(void *) {
  char path[PATH_MAX];
  if (!verdict_has_calls(&ledger_own) && copies_has_earlier())
    return;
  settings_expand(&settings.report, path);
  if (*path && write_file(path))
    return;
  if (*path)
    safe_print("offblas: OFFBLAS_REPORT: cannot write %s: %s\n", path, strerror(errno));
  if (!is_silent())
    write_report(STDERR_FILENO, report_table);
}

[[gnu::destructor]] static void unload(void) {
  if (settings.report.on)
    shelter_run(deliver, nullptr);
}
