#include "core/host/resource_limits.h"

#include "core/host/hash.h"
#include "core/host/intmath.h"
#include "core/host/shelter.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Less than this is not worth reading the files for. */
static constexpr int64_t negligible_bytes = MIB(4);

/* Up to two numbers from the first line of a file that starts with `key`. "max" and a missing
 * number read as 0. Returns the first. */
static int64_t read_numbers(const char *folder, const char *name, const char *key,
                            int64_t *second) {
  char text[PATH_MAX + 32], *end;
  snprintf(text, sizeof text, "%s/%s", folder, name);
  FILE *file = fopen(text, "re");
  bool found = false;
  while (file && !found && fgets(text, sizeof text, file))
    found = !strncmp(text, key, strlen(key));
  if (file)
    fclose(file);
  if (!found)
    return 0;
  const int64_t first = strtoll(text + strlen(key), &end, 10);
  if (second)
    *second = strtoll(end, nullptr, 10);
  return first;
}

static int64_t read_number(const char *folder, const char *name) {
  return read_numbers(folder, name, "", nullptr);
}

/* The least that `allowed` gives for the process's group of a controller and all its ancestors, in
 * both versions of the hierarchy. */
static int64_t least_over_groups(const char *controller, int64_t allowed(const char *folder)) {
  int64_t least = INT64_MAX;
  FILE *groups = fopen("/proc/self/cgroup", "re");
  for (char line[PATH_MAX - 32]; groups && fgets(line, sizeof line, groups);) {
    char *rest = line, folder[PATH_MAX];
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":");
    const char *group = strsep(&rest, "\n"), *name = nullptr;
    while (group && (name = strsep(&controllers, ",")) && *name && strcmp(name, controller) != 0) {
    }
    if (!name)
      continue;
    const int root = snprintf(folder, sizeof folder, "/sys/fs/cgroup%s%s", *name ? "/" : "", name);
    snprintf(folder + root, sizeof folder - (size_t)root, "%s", group);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + root, '/')) {
      *end = 0;
      least = min64(least, allowed(folder));
    }
  }
  if (groups)
    fclose(groups);
  return least;
}

static int64_t cores_allowed(const char *folder) {
  int64_t period = 0, quota = read_numbers(folder, "cpu.max", "", &period);
  if (!quota) {
    quota = read_number(folder, "cpu.cfs_quota_us");
    period = read_number(folder, "cpu.cfs_period_us");
  }
  return quota > 0 && period > 0 ? max64(1, quota / period) : INT_MAX;
}

static void read_cores(void *cores) {
  *(int *)cores =
      (int)min64(sysconf(_SC_NPROCESSORS_ONLN), least_over_groups("cpu", cores_allowed));
}

int limits_cores(void) {
  int cores;
  shelter_run(read_cores, &cores);
  return cores;
}

/* A group's usage includes cached files, of which the kernel drops the inactive ones first. */
static int64_t bytes_allowed(const char *folder) {
  static const char *const versions[][3] = {
      {"memory.max", "memory.current", "inactive_file "},
      {"memory.high", "memory.current", "inactive_file "},
      {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "}};
  int64_t least = INT64_MAX;
  for (int i = 0; i < COUNT_OF(versions); i++) {
    const int64_t limit = read_number(folder, versions[i][0]);
    if (limit > 0 && limit < INT64_MAX / 2)
      least = min64(least, limit - read_number(folder, versions[i][1]) +
                               read_numbers(folder, "memory.stat", versions[i][2], nullptr));
  }
  return least;
}

static void read_free_memory(void *bytes) {
  const int64_t available = KIB(read_numbers("/proc", "meminfo", "MemAvailable:", nullptr));
  *(int64_t *)bytes =
      min64(available ? available : INT64_MAX, least_over_groups("memory", bytes_allowed));
}

int64_t limits_free_memory(void) {
  int64_t available;
  shelter_run(read_free_memory, &available);
  return available;
}

/* Other threads and processes allocate meanwhile, so only half of what is free is ever taken. */
bool limits_have_room(int64_t bytes) {
  return bytes <= negligible_bytes || bytes <= limits_free_memory() / 2;
}

void *limits_map(int64_t bytes) {
  if (!limits_have_room(bytes))
    return nullptr;
  void *memory =
      mmap(nullptr, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory != MAP_FAILED && bytes >= negligible_bytes)
    madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
  return memory == MAP_FAILED ? nullptr : memory;
}

static thread_local uint64_t group_hash;

static int64_t hash_folder(const char *folder) {
  group_hash = hash_text(group_hash, folder);
  return 0;
}

uint64_t limits_group_hash(void) {
  static const char *const controllers[] = {"cpu", "cpuset", "memory", "devices"};
  group_hash = HASH_START;
  for (int i = 0; i < COUNT_OF(controllers); i++)
    least_over_groups(controllers[i], hash_folder);
  return group_hash;
}
