#include "shim/policy/calibration_store.h"
#include "core/host/arch.h"
#include "core/host/hash.h"
#include "core/host/safe_write.h"
#include "core/host/shelter.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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

uint64_t store_key_start(void) {
  static _Atomic uint64_t machine; /* asking the processor traps in a virtual machine */
  if (!machine) {
    const arch_model model = arch_read_model();
    machine = hash_text(hash_bytes(HASH_START, &model, sizeof model), OFFBLAS_VERSION " format 2");
  }
  return machine;
}

static record sealed(uint64_t key, double value) {
  return (record){key, value, hash_bytes(key, &value, sizeof value)};
}

/* The key's place in memory, which is vacant if it is not there. */
static record *recall(uint64_t key) {
  record *r = &memory[(key >> 20) % REMEMBERED];
  for (int tries = 0; r->key && r->key != key && tries < 64; tries++)
    r = r + 1 < memory + REMEMBERED ? r + 1 : memory;
  return r;
}

/* The key is written last, in case this is abandoned. */
static void remember(uint64_t key, double value) {
  record *r = recall(key);
  r->key = 0;
  atomic_signal_fence(memory_order_seq_cst);
  r->value = value;
  atomic_signal_fence(memory_order_seq_cst);
  r->key = key;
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
  record r = {};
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

static void read_record(void *argument) {
  record *r = argument;
  r->value = read_file(r->key);
}

double store_read(uint64_t key) {
  record *known = recall(key), r = {.key = key};
  if (known->key == key)
    return known->value;
  shelter_run(read_record, &r);
  if (r.value)
    remember(key, r.value);
  return r.value;
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(path, 0700);
    *slash = '/';
  }
}

typedef struct {
  uint64_t key;
  double value;
  bool replaces;
} offer;

/* A file appears whole, by link or rename. Of two processes that offer at once, the first wins. */
static void write_file(void *argument) {
  offer *o = argument;
  const uint64_t key = o->key;
  char path[PATH_MAX], draft[PATH_MAX + 8];
  int file = -1;
  if (path_of(key, path)) {
    make_folders(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    file = mkostemp(draft, O_CLOEXEC);
  }
  if (file >= 0) {
    const record r = sealed(key, o->value);
    const bool written = safe_write(file, &r, sizeof r);
    close(file);
    if (written && (o->replaces || link(draft, path))) {
      const double theirs = o->replaces ? 0 : read_file(key);
      o->value = theirs ? theirs : o->value;
      if (!theirs)
        rename(draft, path);
    }
    unlink(draft);
  }
  remember(key, o->value);
}

double store_offer(uint64_t key, double value) {
  offer o = {key, value, false};
  shelter_run(write_file, &o);
  return o.value;
}

void store_replace(uint64_t key, double value) {
  if (store_read(key) != value)
    shelter_run(write_file, &(offer){key, value, true});
}

void store_keep_privately(uint64_t key, double value) { remember(key, value); }

static void lock_folder(void *argument) {
  store_turn *turn = argument;
  char path[PATH_MAX];
  if (!path_of(0, path))
    return;
  make_folders(path);
  *strrchr(path, '/') = 0;
  turn->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  turn->is_taken =
      turn->folder >= 0 && flock(turn->folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
}

void store_take_turn(store_turn *turn) { shelter_run(lock_folder, turn); }

/* A child that another thread forked shares the lock, so closing is not enough. */
void store_end_turn(store_turn *turn) {
  const int folder = __atomic_exchange_n(&turn->folder, -1, __ATOMIC_SEQ_CST);
  if (folder >= 0) {
    flock(folder, LOCK_UN);
    close(folder);
  }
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
