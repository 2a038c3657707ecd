#include "fallback/cpu/openblas_threads.h"
#include "core/host/futex.h"
#include "core/host/guard.h"
#include "core/host/lock.h"
#include "core/host/shelter.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { POOLS = 8, PATIENCE_SECONDS = 10 };

/* NumPy and SciPy each bring a pool, and a call of one may find the other's spinning. */
typedef struct {
  int (*size)(void);
  int (**in_openmp)(void); /* where the library keeps its weak reference to omp_in_parallel */
  _Atomic parallel_runner run;
  _Atomic clockid_t probe_clock; /* the CPU clock of its first thread, or 0 */
} openblas_pool;

/* What one thread of a pool is to do. */
typedef struct {
  openblas_pool *pool;
  job *job;
  int64_t piece;
} worker_args;

static lock borrowing; /* one thread borrows at a time */
static openblas_pool pools[POOLS];
static _Atomic int pool_count;

/* Waits for another thread to give the workers back, but not for ever: that thread may need the
 * loader's lock, which a constructor that forks is holding. */
static void end_borrowing(void) {
  for (int naps = 0; naps < PATIENCE_SECONDS * 1000; naps++)
    if (lock_is_mine(&borrowing) || lock_try(&borrowing))
      return;
    else
      clock_sleep(1000000);
}

static void in_parent(void) { lock_release(&borrowing); }
static void in_child(void) { borrowing = (lock){}; }

/* The first slot holds the function or null. A later one may be a stub of the lazy binder. */
static void find_openmp(void **slot, const char *name, void *data) {
  openblas_pool *p = data;
  if (!p->in_openmp && !strcmp(name, "omp_in_parallel"))
    p->in_openmp = (int (**)(void))slot;
}

/* A pool serves other libraries' calls, so it must stay loaded. OpenBLAS stops its threads at a
 * fork and at exit, and hangs if they are at work: handlers registered later run first. */
static void add_pool(void *argument) {
  const provider *p = argument;
  const int place = pool_count++;
  object library;
  if (place >= POOLS || !object_containing(&library, (void *)p->parallel_runner) ||
      !dlopen(library.path, RTLD_LAZY | RTLD_NOLOAD) ||
      pthread_atfork(end_borrowing, in_parent, in_child) || atexit(end_borrowing))
    return;
  object_each_slot(&library, find_openmp, &pools[place]);
  pools[place].size = p->thread_limit;
  pools[place].run = p->parallel_runner;
}

static openblas_pool *known_pool(const provider *p) {
  for (openblas_pool *known = pools; known < pools + POOLS; known++)
    if (known->run == p->parallel_runner)
      return known;
  return nullptr;
}

static openblas_pool *register_pool(const provider *p) {
  if (!p->parallel_runner || !p->thread_limit)
    return nullptr;
  if (!known_pool(p) && pool_count < POOLS)
    shelter_run(add_pool, (void *)p);
  return known_pool(p);
}

typedef enum { UNKNOWN, ASLEEP, SPINNING } activity;

static activity activity_of(const openblas_pool *p) {
  struct timespec first, second;
  if (!p->probe_clock || clock_gettime(p->probe_clock, &first) ||
      clock_gettime(p->probe_clock, &second))
    return UNKNOWN;
  return first.tv_nsec == second.tv_nsec ? ASLEEP : SPINNING;
}

static openblas_pool *spinning_pool(void) {
  for (openblas_pool *p = pools; p < pools + POOLS; p++)
    if (activity_of(p) == SPINNING)
      return p;
  return nullptr;
}

static void run_worker(void *argument) {
  const worker_args *mine = argument;
  clockid_t clock;
  if (mine->piece == 1 && !pthread_getcpuclockid(pthread_self(), &clock) &&
      clock != mine->pool->probe_clock)
    mine->pool->probe_clock = clock;
  mine->job->run(mine->job, mine->piece);
  if (mine->piece)
    mine->job->finished++;
}

typedef struct {
  openblas_pool *pool;
  job *job;
  _Atomic uint32_t *is_over;
  _Atomic bool has_begun;
} pool_call;

static void call_pool(void *argument) {
  static worker_args arguments[POOL_MOST_WORKERS];
  pool_call *c = argument;
  if (!lock_try(&borrowing))
    return;
  for (int64_t piece = 0; piece < c->job->pieces; piece++)
    arguments[piece] = (worker_args){c->pool, c->job, piece};
  c->job->finished = 1;
  c->has_begun = true;
  c->pool->run((int)c->job->pieces, run_worker, arguments, sizeof *arguments);
}

static void dismiss(_Atomic uint32_t *is_over) {
  if (!atomic_exchange(is_over, true))
    futex_wake(is_over, FUTEX_ANYONE);
}

/* If the call was abandoned, the threads must be done with its stack frame before that goes. Some
 * may never have been started, so the wait is bounded. */
static void give_back(void *argument) {
  const pool_call *c = argument;
  if (c->has_begun)
    dismiss(c->is_over);
  for (int naps = 0; c->has_begun && !job_is_done(c->job) && naps < 1000; naps++)
    clock_sleep(1000000);
  lock_release(&borrowing);
}

/* False if another thread is borrowing, or the pool has too few threads. Also within an OpenMP
 * region, where OpenBLAS would print a warning. */
static bool run_on_pool(openblas_pool *p, job *j, _Atomic uint32_t *is_over) {
  const bool is_nested = p->in_openmp && *p->in_openmp && (*p->in_openmp)();
  pool_call c = {p, j, is_over, false};
  if (j->pieces >= 2 && j->pieces <= p->size() && !is_nested && !lock_is_mine(&borrowing))
    guard_run(call_pool, give_back, &c);
  return c.has_begun;
}

/* A job whose first piece is the caller's work, and whose others help with that. */
typedef struct {
  job job;
  void (*work)(void *), *argument;
  pthread_t caller;
  bool is_done;
  _Atomic uint32_t is_over;
} borrowed_job;

/* The last thread sleeps, which leaves a core to the server. The first piece runs on another thread
 * if the program has given OpenBLAS a scheduler of its own. */
static void work_or_help(job *j, int64_t piece) {
  borrowed_job *b = (borrowed_job *)j;
  if (piece == j->pieces - 1)
    futex_wait(&b->is_over, false, FUTEX_ANYONE, 1);
  else if (piece)
    pool_join((int)piece, &b->is_over);
  else {
    b->is_done = pthread_equal(pthread_self(), b->caller);
    if (b->is_done)
      b->work(b->argument);
    dismiss(&b->is_over);
  }
}

void borrow_run(const provider *p, int threads, double bytes, void (*work)(void *),
                void *argument) {
  borrowed_job b = {{.run = work_or_help}, work, argument, pthread_self(), false, false};
  threads = pool_threads_for((int64_t)bytes, threads, 1);
  openblas_pool *own = threads > 1 ? register_pool(p) : nullptr,
                *from = own ? spinning_pool() : nullptr;
  if (own && !from && activity_of(own) == UNKNOWN) /* the first time shows which thread to watch */
    from = own;
  if (from) {
    b.job.pieces = min64(threads + 1, from->size());
    run_on_pool(from, &b.job, &b.is_over);
  }
  if (!b.is_done)
    work(argument);
}
