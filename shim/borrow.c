#include "shim/borrow.h"
#include "gpu/crew.h"

#include <dlfcn.h>
#include <time.h>

enum { POOLS = 8 };

/* NumPy and SciPy each bring a pool, and a call of one may find the other's spinning. */
typedef struct {
  int (*size)(void);
  _Atomic thread_pool run;
  clockid_t witness; /* the CPU clock of its first thread, or 0 */
} pool;

typedef struct {
  pool *pool;
  void (*work)(void *), *argument;
  pthread_t caller;
  _Atomic bool is_over;
} loan;

typedef struct {
  loan *loan;
  int number;
} role_in_loan;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pool pools[POOLS];

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void in_parent(void) { pthread_mutex_unlock(&lock); }
static void in_child(void) { lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

/* A pool serves other libraries' calls, so it must stay loaded. OpenBLAS stops its threads before a
 * fork, and hangs if they are at work: a handler that is registered later runs first. */
static pool *enrol(const provider *p) {
  static _Atomic int64_t count;
  for (pool *known = pools; known < pools + POOLS; known++)
    if (known->run == p->thread_pool)
      return known;
  Dl_info library;
  const int64_t place = count++;
  if (place >= POOLS || !dladdr((void *)p->thread_pool, &library) ||
      !dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) ||
      pthread_atfork(before_fork, in_parent, in_child))
    return NULL;
  pools[place].size = p->thread_limit;
  pools[place].run = p->thread_pool;
  return &pools[place];
}

typedef enum { UNKNOWN, ASLEEP, SPINNING } activity;

static activity activity_of(const pool *p) {
  struct timespec first, second;
  if (!p->witness || clock_gettime(p->witness, &first) || clock_gettime(p->witness, &second))
    return UNKNOWN;
  return first.tv_nsec == second.tv_nsec ? ASLEEP : SPINNING;
}

/* The first loan from a pool shows which thread to watch. */
static pool *choose(pool *own) {
  for (pool *other = pools; other < pools + POOLS; other++)
    if (activity_of(other) == SPINNING)
      return other;
  return activity_of(own) == UNKNOWN ? own : NULL;
}

static void play(void *argument) {
  const role_in_loan *mine = argument;
  loan *l = mine->loan;
  if (mine->number == 1)
    pthread_getcpuclockid(pthread_self(), &l->pool->witness);
  if (mine->number)
    crew_visit(mine->number, &l->is_over);
  else if (pthread_equal(pthread_self(),
                         l->caller)) { /* not so if the program schedules the pool */
    l->work(l->argument);
    l->is_over = true;
  }
}

void borrow_run(const provider *p, int threads, double bytes, void (*work)(void *),
                void *argument) {
  loan l = {.work = work, .argument = argument, .caller = pthread_self()};
  threads = crew_size((int64_t)bytes, threads, 1);
  pool *own = threads > 1 && p->thread_pool && p->thread_limit ? enrol(p) : NULL;
  if (own && !pthread_mutex_trylock(&lock)) {
    l.pool = choose(own);
    threads = l.pool ? (int)min64(threads, l.pool->size()) : 0;
    if (threads > 1) {
      role_in_loan roles[CREW_MOST_WORKERS];
      for (int i = 0; i < threads; i++)
        roles[i] = (role_in_loan){&l, i};
      l.pool->run(threads, play, roles, sizeof *roles);
    }
    pthread_mutex_unlock(&lock);
  }
  if (!l.is_over)
    work(argument);
}

typedef struct {
  const op *op;
  int threads;
  gpu_outcome *outcome;
} gpu_call;

static void run_gpu(void *argument) {
  const gpu_call *c = argument;
  gpu_run(c->op, c->threads, c->outcome);
}

void borrow_run_gpu(const provider *p, const op *o, int threads, gpu_outcome *outcome) {
  borrow_run(p, threads, op_bytes_read(o) + op_bytes_written(o), run_gpu,
             &(gpu_call){o, threads, outcome});
}
