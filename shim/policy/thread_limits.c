#include "shim/policy/thread_limits.h"
#include "shim/settings/settings.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t quota = INT_MAX, environment_limit = INT_MAX, online;

/* Up to two numbers from a file. One that is missing, or "max", is 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2]) {
  char path[PATH_MAX + 64], text[64] = "", *end;
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (file) {
    if (!fgets(text, sizeof text, file))
      text[0] = 0;
    fclose(file);
  }
  numbers[0] = strtoll(text, &end, 10);
  numbers[1] = strtoll(end, NULL, 10);
}

/* The quota of a group or any of its ancestors binds. */
static void read_group(const char *root, const char *group) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s%s", root, group);
  for (;;) {
    int64_t limit[2], period[2];
    read_numbers(folder, "cpu.max", limit);
    if (!limit[0]) {
      read_numbers(folder, "cpu.cfs_quota_us", limit);
      read_numbers(folder, "cpu.cfs_period_us", period);
      limit[1] = period[0];
    }
    if (limit[0] > 0 && limit[1] > 0)
      quota = min64(quota, max64(1, limit[0] / limit[1]));
    char *parent = strrchr(folder + strlen(root), '/');
    if (!parent)
      return;
    *parent = 0;
  }
}

static void read_limits(void) {
  online = sysconf(_SC_NPROCESSORS_ONLN);
  FILE *groups = fopen("/proc/self/cgroup", "re");
  for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
    if (group && !*controllers)
      read_group("/sys/fs/cgroup", group);
    else if (group && (!strcmp(controllers, "cpu") || strstr(controllers, "cpuacct")))
      read_group("/sys/fs/cgroup/cpu", group);
  }
  if (groups)
    fclose(groups);
  /* For a provider with no setting of its own. The later variable wins, as in OpenBLAS. */
  const char *const texts[] = {secure_getenv("OMP_NUM_THREADS"),
                               secure_getenv("OPENBLAS_NUM_THREADS")};
  for (int i = 0; i < 2; i++)
    if (texts[i] && strtol(texts[i], NULL, 10) > 0)
      environment_limit = strtol(texts[i], NULL, 10);
}

int threads_cores(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_limits);
  cpu_set_t mask;
  const int64_t cores = sched_getaffinity(0, sizeof mask, &mask) ? online : CPU_COUNT(&mask);
  const int64_t share = max64(1, min64(online, quota) / settings.gpu.local_ranks);
  return (int)min64(cores, share);
}

int threads_allowed(const provider *p) {
  const int cores = threads_cores(), asked = provider_threads(p);
  return (int)min64(cores, asked ? asked : environment_limit);
}
