/* Start-up and injected faults. */
#include "tests/fake/fake.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

statistics *stats;
thread_local int current_device = -1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_started;

int64_t setting(const char *name, int64_t otherwise) {
  const char *text = getenv(name);
  return text ? strtoll(text, nullptr, 10) : otherwise;
}

void violation(const char *condition, const char *file, int line) {
  snprintf(stats->violation, sizeof stats->violation, "%s:%d: %s", file, line, condition);
  abort();
}

/* A vendor's library has no business in the program's own process. */
[[gnu::constructor]] static void load(void) {
  const char *path = getenv("FAKE_GPU_STATS");
  const int file = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
  const bool is_shared = file >= 0 && !ftruncate(file, sizeof *stats);
  stats = mmap(nullptr, sizeof *stats, PROT_READ | PROT_WRITE,
               is_shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
  if (file >= 0)
    close(file);
  REQUIRE(!strcmp(program_invocation_name, "offblas serve") ||
          strstr(program_invocation_name, ".so"));
  if (!stats->starts++) {
    stats->allocation = setting("FAKE_GPU_ALLOCATION", INT64_MAX);
    stats->fail = setting("FAKE_GPU_FAIL", 0);
    stats->fail_from = setting("FAKE_GPU_FAIL_FROM", INT64_MAX);
    stats->kill = setting("FAKE_GPU_KILL", 0);
    stats->hang = setting("FAKE_GPU_HANG", 0);
    stats->wrong = setting("FAKE_GPU_WRONG", 0);
  }
  stats->pinned = 0;
  memset(stats->used, 0, sizeof stats->used);
}

/* A GPU never waits for a core, so the thread is favoured where that is allowed. */
static void schedule_thread(void) {
  const int64_t core = setting("FAKE_GPU_CORE", -1);
  cpu_set_t only = {};
  if (core < 0) {
    setpriority(PRIO_PROCESS, 0, -15);
    return;
  }
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof only, &only);
}

bool call_begin(void) {
  REQUIRE(is_started);
  static thread_local bool is_scheduled;
  if (!is_scheduled)
    schedule_thread();
  is_scheduled = true;
  pthread_mutex_lock(&lock);
  stats->calls++;
  if (stats->calls == stats->kill || stats->calls == stats->hang)
    raise(stats->calls == stats->kill ? SIGKILL : SIGSTOP);
  return stats->calls == stats->fail || stats->calls >= stats->fail_from;
}

void call_end(const bool *) { pthread_mutex_unlock(&lock); }

bool is_next_result_wrong(void) { return ++stats->results == stats->wrong; }

void spoil(char *matrix, int rows, int columns, int ld, int size, bool is_double) {
  const int64_t order = rows < columns ? rows : columns;
  double largest = 0;
  for (int64_t i = 0; i < order; i++) {
    const char *at = matrix + i * (ld + 1) * size;
    largest = fmax(largest, fabs(is_double ? *(const double *)at : *(const float *)at));
  }
  char *middle = matrix + order / 2 * (ld + 1) * size;
  if (is_double)
    *(double *)middle += 1e-6 * largest;
  else
    *(float *)middle += (float)(1e-3 * largest);
}

int fake_init(unsigned flags) {
  REQUIRE(!flags);
  is_started = true;
  usleep((useconds_t)setting("FAKE_GPU_START_MS", 0) * 1000);
  ENTER(LAUNCH_FAILED);
  return setting("FAKE_GPU_DEVICES", 1) ? 0 : NO_DEVICE;
}

int fake_device_count(int *count) {
  ENTER(LAUNCH_FAILED);
  *count = (int)setting("FAKE_GPU_DEVICES", 1);
  return 0;
}

int fake_device_get(int *device, int ordinal) {
  ENTER(LAUNCH_FAILED);
  *device = ordinal;
  return ordinal >= 0 && ordinal < setting("FAKE_GPU_DEVICES", 1) ? 0 : BAD_DEVICE;
}

int fake_device_name(char *name, int length, int device) {
  ENTER(LAUNCH_FAILED);
  snprintf(name, (size_t)length, "Fake GPU %d", device);
  return 0;
}

/* HIP numbers only the first of these otherwise, and is asked for no other. */
int fake_attribute(int *value, int attribute, int device) {
  ENTER(LAUNCH_FAILED);
  const int capability = (int)setting("FAKE_GPU_CAPABILITY", 90);
  REQUIRE(device >= 0);
  if (attribute == 18 || attribute == 16)
    *value = (int)setting("FAKE_GPU_INTEGRATED", 0);
  else if (attribute == 20)
    *value = setting("FAKE_GPU_EXCLUSIVE", 0) ? 3 : 0;
  else if (attribute == 75)
    *value = capability / 10;
  else {
    REQUIRE(attribute == 76);
    *value = capability % 10;
  }
  return 0;
}

/* HIP aborts if a library that comes after its start has no code for some device. A test's own
 * rocBLAS or rocSOLVER calls this as it is loaded. */
EXPORT void fake_register_code(void) { REQUIRE(!is_started); }
