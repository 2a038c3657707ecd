#include "shim/policy/calibration_store.h"

#include <cpuid.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REMEMBERED = 1 << 12 };

typedef struct {
  uint64_t key;
  double value;
  uint64_t check;
} record;

/* What this process has read or measured, so that its decisions stay put whatever
 * happens on disk. */
static record memory[REMEMBERED];

/* FNV-1a */
static uint64_t hash(uint64_t value, const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++)
    value = (value ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
  return value;
}

uint64_t store_key(const char *format, ...) {
  /* cpuid traps in a virtual machine, so it is asked once. */
  static _Atomic uint64_t machine;
  if (!machine) {
    unsigned brand[3][4] = {0};
    for (unsigned i = 0; i < 3; i++)
      __get_cpuid(0x80000002 + i, &brand[i][0], &brand[i][1], &brand[i][2], &brand[i][3]);
    machine = hash(hash(0xcbf29ce484222325U, brand, sizeof brand), OFFBLAS_VERSION,
                   sizeof OFFBLAS_VERSION);
  }
  char text[PATH_MAX + 512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return hash(machine, text, strlen(text)) | 1;
}

static record sealed(uint64_t key, double value) {
  return (record){key, value, hash(key, &value, sizeof value)};
}

/* The key's place in memory, which is vacant if it is not there. */
static record *recall(uint64_t key) {
  record *r = &memory[(key >> 20) % REMEMBERED];
  for (int tries = 0; r->key && r->key != key && tries < 64; tries++)
    r = r + 1 < memory + REMEMBERED ? r + 1 : memory;
  return r;
}

static bool path_of(uint64_t key, char path[PATH_MAX]) {
  const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
  const bool has_cache = cache && *cache == '/';
  return (has_cache || (home && *home == '/')) &&
         snprintf(path, PATH_MAX, "%s%s/offblas/%016lx", has_cache ? cache : home,
                  has_cache ? "" : "/.cache", key) < PATH_MAX - 16;
}

static double read_file(uint64_t key) {
  char path[PATH_MAX];
  record r = {0};
  const int file = path_of(key, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (file < 0)
    return 0;
  const bool whole = read(file, &r, sizeof r) == sizeof r;
  close(file);
  return whole && r.key == key && r.check == sealed(key, r.value).check && r.value > 0 &&
                 isfinite(r.value)
             ? r.value
             : 0;
}

double store_read(uint64_t key) {
  record *r = recall(key);
  const double value = r->key == key ? r->value : read_file(key);
  if (value)
    *r = sealed(key, value);
  return value;
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(path, 0700);
    *slash = '/';
  }
}

/* A file appears whole, by link or rename. Of two processes that offer at once, the first wins. */
static double store(uint64_t key, double value, bool replace) {
  char path[PATH_MAX], draft[PATH_MAX + 8];
  int file = -1;
  if (path_of(key, path)) {
    make_folders(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    file = mkostemp(draft, O_CLOEXEC);
  }
  if (file >= 0) {
    const record r = sealed(key, value);
    const bool written = write(file, &r, sizeof r) == sizeof r;
    close(file);
    if (written && (replace || link(draft, path))) {
      const double theirs = replace ? 0 : read_file(key);
      value = theirs ? theirs : value;
      if (!theirs)
        rename(draft, path);
    }
    unlink(draft);
  }
  *recall(key) = sealed(key, value);
  return value;
}

double store_offer(uint64_t key, double value) { return store(key, value, false); }

void store_replace(uint64_t key, double value) {
  if (store_read(key) != value)
    store(key, value, true);
}

bool store_clear(void) {
  char path[PATH_MAX];
  if (!path_of(0, path))
    return true;
  *strrchr(path, '/') = 0;
  DIR *folder = opendir(path);
  if (!folder)
    return errno == ENOENT;
  const int descriptor = dirfd(folder);
  int error = 0;
  for (const struct dirent *entry; descriptor >= 0 && (entry = readdir(folder));)
    if (strspn(entry->d_name, "0123456789abcdef") == 16 && unlinkat(descriptor, entry->d_name, 0) &&
        errno != ENOENT)
      error = errno;
  closedir(folder);
  errno = error;
  return !error;
}
