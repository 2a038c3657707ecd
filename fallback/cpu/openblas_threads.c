#include "fallback/cpu/openblas_threads.h"
#include "core/host/clock.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { POOLS = 8, PATIENCE_SECONDS = 10 };

/* NumPy and SciPy each bring a pool, and a call of one may find the other's spinning. */
struct openblas_pool {
  int (*size)(void);
  int (**in_openmp)(void); /* where the library keeps its weak reference to omp_in_parallel */
  _Atomic parallel_runner run;
  _Atomic clockid_t probe_clock; /* the CPU clock of its first thread, or 0 */
};

/* What one thread of a pool is to do. */
typedef struct {
  openblas_pool *openblas_pool;
  job *job;
  int64_t piece;
} worker_args;

/* A job whose first piece is the caller's work, and whose others help with that. */
typedef struct {
  job job;
  void (*work)(void *), *argument;
  pthread_t caller;
  _Atomic bool is_over;
} borrowed_job;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static openblas_pool pools[POOLS];

/* Not for ever: a loan may need the loader's lock, and a constructor that forks holds that. */
static void end_borrowing(void) {
  const struct timespec deadline = clock_after(PATIENCE_SECONDS);
  pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &deadline);
}

static void in_parent(void) { pthread_mutex_unlock(&lock); }
static void in_child(void) { lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

/* The first slot holds the function or null. A later one may be a stub of the lazy binder. */
static void find_openmp(void **slot, const char *name, void *data) {
  openblas_pool *p = data;
  if (!p->in_openmp && !strcmp(name, "omp_in_parallel"))
    p->in_openmp = (int (**)(void))slot;
}

/* A pool serves other libraries' calls, so it must stay loaded. OpenBLAS stops its threads at a
 * fork and at exit, and hangs if they are at work: handlers registered later run first. */
static openblas_pool *register_pool(const provider *p) {
  static _Atomic int64_t count;
  if (!p->parallel_runner || !p->thread_limit)
    return NULL;
  for (openblas_pool *known = pools; known < pools + POOLS; known++)
    if (known->run == p->parallel_runner)
      return known;
  object library;
  const int64_t place = count++;
  if (place >= POOLS || !object_containing(&library, (void *)p->parallel_runner) ||
      !dlopen(library.path, RTLD_LAZY | RTLD_NOLOAD) ||
      pthread_atfork(end_borrowing, in_parent, in_child) || atexit(end_borrowing))
    return NULL;
  object_each_slot(&library, find_openmp, &pools[place]);
  pools[place].size = p->thread_limit;
  pools[place].run = p->parallel_runner;
  return &pools[place];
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
  return NULL;
}

static void run_worker(void *argument) {
  const worker_args *e = argument;
  clockid_t mine;
  if (e->piece == 1 && !pthread_getcpuclockid(pthread_self(), &mine) &&
      mine != e->openblas_pool->probe_clock)
    e->openblas_pool->probe_clock = mine;
  e->job->run(e->job, e->piece);
}

/* False if another thread is borrowing, or the pool has too few threads. Also within an OpenMP
 * region, where OpenBLAS would print a warning. */
static bool run_on_pool(openblas_pool *p, job *j) {
  const bool is_nested = p->in_openmp && *p->in_openmp && (*p->in_openmp)();
  if (j->pieces < 2 || j->pieces > p->size() || is_nested || pthread_mutex_trylock(&lock))
    return false;
  worker_args arguments[POOL_MOST_WORKERS];
  for (int64_t piece = 0; piece < j->pieces; piece++)
    arguments[piece] = (worker_args){p, j, piece};
  p->run((int)j->pieces, run_worker, arguments, sizeof *arguments);
  pthread_mutex_unlock(&lock);
  return true;
}

openblas_pool *borrow_pool(const provider *p) {
  openblas_pool *own = register_pool(p), *spinning = spinning_pool();
  return spinning ? spinning : own;
}

void borrow_job(openblas_pool *from, job *j, void (*run)(job *, int64_t), int pieces) {
  j->run = run;
  j->pieces = pieces;
  if (!from || !run_on_pool(from, j))
    pool_run(pieces, QUEUE_PACK, j, run, pieces);
}

/* The first piece is on another thread if the program has given OpenBLAS a scheduler of its own. */
static void work_or_help(job *j, int64_t piece) {
  borrowed_job *l = (borrowed_job *)j;
  if (piece)
    pool_join((int)piece, &l->is_over);
  else if (pthread_equal(pthread_self(), l->caller)) {
    l->work(l->argument);
    l->is_over = true;
  }
}

void borrow_run(const provider *p, int threads, double bytes, void (*work)(void *),
                void *argument) {
  borrowed_job l = {{.run = work_or_help}, work, argument, pthread_self(), false};
  threads = pool_threads_for((int64_t)bytes, threads, 1);
  openblas_pool *own = threads > 1 ? register_pool(p) : NULL, *from = own ? spinning_pool() : NULL;
  if (own && !from && activity_of(own) == UNKNOWN) /* a first loan shows which thread to watch */
    from = own;
  if (from) {
    l.job.pieces = min64(threads, from->size());
    run_on_pool(from, &l.job);
  }
  if (!l.is_over)
    work(argument);
}

typedef struct {
  const blas_op *op;
  int threads;
  gpu_outcome *outcome;
} gpu_call;

static void run_gpu(void *argument) {
  const gpu_call *c = argument;
  gpu_run(c->op, c->threads, c->outcome);
}

void borrow_run_gpu(const provider *p, const blas_op *o, int threads, gpu_outcome *outcome) {
  borrow_run(p, threads, op_bytes_read(o) + op_bytes_written(o), run_gpu,
             &(gpu_call){o, threads, outcome});
}
