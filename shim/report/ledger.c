#include "shim/report/ledger.h"
#include "core/host/descriptors.h"
#include "core/host/process.h"
#include "core/host/safe_write.h"
#include "core/host/shelter.h"
#include "gpu/queue/message.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

ledger ledger_own;

static ledger *_Atomic shared;
static pid_t founder;

ledger *ledger_shared(void) { return shared; }

bool ledger_is_mine(void) { return shared && founder == getpid(); }

const ledger *ledger_reported(void) { return ledger_is_mine() ? shared : &ledger_own; }

bool ledger_is_anothers(void) { return shared && !ledger_is_mine() && !kill(founder, 0); }

/* The name has the build in it, since another may lay its ledger out otherwise. */
static void name_file(char name[48]) { snprintf(name, 48, "offblas-report-%lx", message_build()); }

static bool map_ledger(int file, pid_t holder) {
  struct stat status;
  void *memory = file < 0 || fstat(file, &status) || status.st_size != sizeof(ledger)
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory != MAP_FAILED) {
    founder = holder;
    shared = memory;
  }
  return memory != MAP_FAILED;
}

static void join_if_held(pid_t process) {
  char name[48], text[128];
  name_file(name);
  snprintf(text, sizeof text, "/proc/%d/fd", process);
  DIR *folder = opendir(text);
  const int at = folder ? dirfd(folder) : -1;
  for (const struct dirent *entry; at >= 0 && !shared && (entry = readdir(folder));) {
    text[max64(0, readlinkat(at, entry->d_name, text, sizeof text - 1))] = 0;
    const int file = strstr(text, name) ? openat(at, entry->d_name, O_RDWR | O_CLOEXEC) : -1;
    map_ledger(file, process);
    if (file >= 0)
      close(file);
  }
  if (folder)
    closedir(folder);
}

/* The descriptor stays open, for descendants to find. */
static void found(void) {
  char name[48];
  name_file(name);
  const int file = descriptor_above_streams(memfd_create(name, MFD_CLOEXEC));
  if (file >= 0 && safe_write(file, (const char *)&ledger_own, sizeof ledger_own) &&
      map_ledger(file, getpid()))
    return;
  if (file >= 0)
    close(file);
}

static void join(void *may_found) {
  for (pid_t forebear = getppid(); !shared && forebear > 0;
       forebear = process_read(forebear).parent)
    join_if_held(forebear);
  if (!shared && *(bool *)may_found)
    found();
}

void ledger_join(bool may_found) {
  if (!shared)
    shelter_run(join, &may_found);
}

bool ledger_parent_is_preloaded(void) {
  char path[32], *entry = nullptr;
  size_t room = 0;
  bool is_named = false;
  snprintf(path, sizeof path, "/proc/%d/environ", getppid());
  FILE *file = fopen(path, "re");
  while (file && !is_named && getdelim(&entry, &room, 0, file) > 0)
    is_named = !strncmp(entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) && strstr(entry, "liboffblas");
  free(entry);
  if (file)
    fclose(file);
  return is_named;
}
