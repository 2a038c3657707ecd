/* When the GPU may be used: start-up, fork and exit. Nothing is ever torn down. */
#include "core/host/clock.h"
#include "gpu/client/channel_pool.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Past this, a thread stops waiting for another's start-up: it may hold the lock of the dynamic
 * loader, as a constructor does, and start-up needs that lock. */
enum { PATIENCE_SECONDS = 10 };

typedef enum { IDLE, STARTING, STARTED } phase;

static gpu_settings settings;
static _Atomic phase progress;
static _Atomic gpu_status verdict;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static _Thread_local bool is_starter, has_paused;

static void await_start(void) {
  static _Atomic bool stalled;
  if (progress != STARTING || is_starter || stalled)
    return;
  const struct timespec deadline = clock_after(PATIENCE_SECONDS);
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&lock);
  while (progress == STARTING && !stalled)
    stalled = pthread_cond_clockwait(&started, &lock, CLOCK_MONOTONIC, &deadline) != 0;
  pthread_mutex_unlock(&lock);
  pthread_setcancelstate(cancel_state, NULL);
}

/* The vendors' exit handlers must not run beside a vendor call, nor be followed by one. */
static void before_exit(void *unused) {
  (void)unused;
  gpu_status usable = GPU_OK;
  if (!atomic_compare_exchange_strong(&verdict, &usable, GPU_EXITING))
    return;
  await_start();
  if (progress == STARTED)
    fleet_close();
}

static void at_exit(void) { before_exit(NULL); }

static void *start(void *unused) {
  is_starter = true;
  gpu_status usable = GPU_OK;
  if (verdict == GPU_OK && fleet_open(&settings))
    atexit(at_exit); /* registered after the vendors', so run before them */
  else
    atomic_compare_exchange_strong(&verdict, &usable, GPU_ABSENT);
  pthread_mutex_lock(&lock);
  progress = STARTED;
  pthread_cond_broadcast(&started);
  pthread_mutex_unlock(&lock);
  is_starter = false;
  return unused;
}

static bool claim_start(void) {
  phase idle = IDLE;
  return progress == IDLE && atomic_compare_exchange_strong(&progress, &idle, STARTING);
}

/* The driver's threads inherit the signal mask, and must take none of the program's signals. */
static void start_here(void) {
  sigset_t all, mask;
  fenv_t environment;
  int cancel_state;
  sigfillset(&all);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  feholdexcept(&environment);
  start(NULL);
  fesetenv(&environment);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  pthread_setcancelstate(cancel_state, NULL);
}

bool gpu_start_early(void) {
  if (verdict == GPU_OK && claim_start() && !pool_spawn(start, NULL))
    start_here();
  return progress != STARTING;
}

gpu_status gpu_outlook(void) {
  const gpu_status status = verdict;
  return status == GPU_OK && progress == STARTED && fleet_is_lost() ? GPU_LOST : status;
}

gpu_status gpu_start(void) {
  if (verdict != GPU_OK)
    return verdict;
  if (claim_start())
    start_here();
  await_start();
  return progress == STARTED ? gpu_outlook() : GPU_ABSENT;
}

/* A child must inherit neither a library that is half loaded nor a vendor's lock that is held: its
 * exit handlers would wait for that for ever. */
static void before_fork(void) {
  await_start();
  has_paused = progress == STARTED && verdict == GPU_OK;
  if (has_paused)
    fleet_pause();
}

static void in_parent(void) {
  if (has_paused)
    fleet_resume();
}

static void in_child(void) {
  pool_after_fork();
  if (progress != IDLE && verdict == GPU_OK)
    verdict = GPU_FORKED;
  if (progress == STARTING)
    progress = STARTED;
}

/* glibc's hook for C++ thread_local destructors. exit runs those of its thread before all else. */
/* NOLINTNEXTLINE(*-reserved-identifier) */
int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);

void gpu_configure(const gpu_settings *given) {
  settings = *given;
  pthread_atfork(before_fork, in_parent, in_child);
  if (gettid() == getpid())
    __cxa_thread_atexit_impl(before_exit, NULL, &settings);
}
