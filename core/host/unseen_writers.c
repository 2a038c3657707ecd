#include "core/host/unseen_writers.h"
#include "core/host/intmath.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  address_range range;
  char permissions[5], name[PATH_MAX];
} mapping_line;

static bool read_mapping(FILE *maps, mapping_line *m) {
  char line[PATH_MAX + 128];
  *m->name = 0;
  /* NOLINTBEGIN(*-string-to-number-conversion): the kernel wrote these numbers */
  return maps && fgets(line, sizeof line, maps) &&
         sscanf(line, "%lx-%lx %4s %*s %*s %*s %4095[^\n]", &m->range.begin, &m->range.end,
                m->permissions, m->name) >= 3;
  /* NOLINTEND(*-string-to-number-conversion) */
}

static bool matches(const char *name, const char *const *patterns) {
  while (*patterns && fnmatch(*patterns, name, 0))
    patterns++;
  return *patterns != nullptr;
}

bool each_private_mapping(address_range r, bool (*visit)(address_range, void *), void *data) {
  static const char *const anonymous[] = {"", "\\[heap]", "\\[anon:*", nullptr};
  FILE *maps = fopen("/proc/self/maps", "re");
  for (mapping_line m; !range_is_empty(r) && read_mapping(maps, &m);)
    if (m.range.end > r.begin) {
      if (m.range.begin > r.begin || m.permissions[0] != 'r' || m.permissions[3] != 'p' ||
          !matches(m.name, anonymous) || (visit && !visit(m.range, data)))
        break;
      r.begin = m.range.end;
    }
  if (maps)
    fclose(maps);
  return range_is_empty(r);
}

/* For the name of a descriptor or a mapping. Ordinary files are harmless, and so are these. The
 * rings of io_uring and of Linux's AIO are not. */
static bool is_harmless(const char *name) {
  static const char *const suspect[] = {"/dev/*", "/sys/*", "/\\[*", nullptr};
  static const char *const harmless[] = {"",
                                         "\\[*",
                                         "pipe:*",
                                         "socket:*",
                                         "pidfd:*",
                                         "anon_inode:inotify",
                                         "anon_inode:\\[event*",
                                         "anon_inode:\\[pidfd]",
                                         "anon_inode:\\[signalfd]",
                                         "anon_inode:\\[timerfd]",
                                         "anon_inode:\\[userfaultfd]",
                                         "/dev/console",
                                         "/dev/null",
                                         "/dev/ptmx",
                                         "/dev/pts/*",
                                         "/dev/*random",
                                         "/dev/shm/*",
                                         "/dev/tty*",
                                         "/dev/zero*",
                                         "/sys/fs/cgroup*",
                                         nullptr};
  return (*name == '/' && !matches(name, suspect)) || matches(name, harmless);
}

static bool has_only_harmless_mappings(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  bool are_harmless = maps != nullptr;
  for (mapping_line m; are_harmless && read_mapping(maps, &m);)
    are_harmless = is_harmless(m.name);
  are_harmless = are_harmless && feof(maps);
  if (maps)
    fclose(maps);
  return are_harmless;
}

static bool has_only_harmless_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  const int at = folder ? dirfd(folder) : -1;
  bool are_harmless = at >= 0;
  for (const struct dirent *entry; are_harmless && (entry = readdir(folder));) {
    char name[PATH_MAX];
    const ssize_t length = readlinkat(at, entry->d_name, name, sizeof name - 1);
    name[max64(0, length)] = 0;
    are_harmless = length < 0 ? *entry->d_name == '.' || errno == ENOENT : is_harmless(name);
  }
  if (folder)
    closedir(folder);
  return are_harmless;
}

/* RDMA and io_uring count their pages as pinned, and VFIO as locked. NVIDIA's driver does neither.
 */
static bool has_nothing_pinned(void) {
  FILE *status = fopen("/proc/self/status", "re");
  int zeros = 0;
  for (char line[256]; status && fgets(line, sizeof line, status);)
    if (!strncmp(line, "VmPin:", 6) || !strncmp(line, "VmLck:", 6))
      zeros += !strtoll(line + 6, nullptr, 10);
  if (status)
    fclose(status);
  return zeros == 2;
}

const char *unseen_writer(void) {
  if (!has_nothing_pinned())
    return "the program has pinned or locked memory";
  return has_only_harmless_descriptors() && has_only_harmless_mappings()
             ? nullptr
             : "the program has a device or an I/O ring open, which could write unseen";
}
