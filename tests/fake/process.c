/* Start-up, injected faults, and the rules about fork and exit. */
#include "tests/fake/fake.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

statistics stats;
_Thread_local int current_device = -1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner;
static _Atomic bool has_exited;

int64_t setting(const char *name, int64_t otherwise) {
  const char *text = getenv(name);
  return text ? strtoll(text, NULL, 10) : otherwise;
}

void violation(const char *condition, const char *file, int line) {
  fprintf(stderr, "fake GPU: %s:%d: violated: %s\n", file, line, condition);
  abort();
}

bool call_begin(void) {
  static int64_t once = -1, from;
  REQUIRE(owner == getpid());
  REQUIRE(!has_exited);
  pthread_mutex_lock(&lock);
  if (once < 0) {
    once = setting("FAKE_GPU_FAIL", 0);
    from = setting("FAKE_GPU_FAIL_FROM", INT64_MAX);
  }
  stats.calls++;
  return stats.calls == once || stats.calls >= from;
}

void call_end(const bool *fails) {
  (void)fails;
  REQUIRE(!has_exited);
  pthread_mutex_unlock(&lock);
}

static void at_exit(void) {
  if (owner != getpid()) {
    REQUIRE(!pthread_mutex_trylock(&lock)); /* a real library's handler would wait for it */
    return;
  }
  has_exited = true;
  const char *path = getenv("FAKE_GPU_STATS");
  FILE *file = path ? fopen(path, "w") : NULL;
  if (!file)
    return;
  fprintf(file,
          "{\"calls\": %ld, \"bytes_up\": %ld, \"bytes_down\": %ld, \"most_pinned\": %ld, "
          "\"most_device\": %ld, \"device_at_exit\": %ld, \"allocations\": %ld, "
          "\"builtin_launches\": %ld, \"solver_calls\": %ld, \"launches\": [",
          stats.calls, stats.bytes_up, stats.bytes_down, stats.most_pinned, stats.most_device,
          stats.used[0], stats.allocations, stats.builtin_launches, stats.solver_calls);
  for (int device = 0; device < MOST_DEVICES; device++)
    fprintf(file, "%s%ld", device ? ", " : "", stats.launches[device]);
  fputs("]}\n", file);
  fclose(file);
}

int fake_init(unsigned flags) {
  /* A real driver starts threads here, which inherit this one's mask. */
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  REQUIRE(!flags && sigismember(&mask, SIGINT));
  if (!owner)
    atexit(at_exit);
  owner = owner ? owner : getpid();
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

int fake_capture_mode(int *mode) {
  static _Thread_local int current;
  const int previous = current;
  current = *mode;
  *mode = previous;
  return 0;
}
