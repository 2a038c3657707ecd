#include "core/host/thread_pool.h"
#include "core/host/affinity.h"
#include "core/host/clock.h"
#include "core/host/tuning.h"
#include "core/ops/blas_op.h"

#include <immintrin.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { QUEUE = 2 * JOB_MOST_PIECES, SPINS_TO_A_YIELD = 2000 };

/* Each piece has a ticket. Tickets only grow, so whoever claims one has read a job that still
 * lives. */
typedef struct {
  _Alignas(64) _Atomic int64_t posted;
  _Alignas(64) _Atomic int64_t claimed;
  _Alignas(64) job *_Atomic jobs[QUEUE];
} queue;

static struct {
  queue queues[QUEUES];
  pthread_mutex_t lock; /* for posting and for growing the crew */
  _Atomic int allowed;  /* how many may work, guests included */
  _Atomic int external;
  _Atomic int calls;       /* between pool_begin and pool_end */
  _Atomic uint32_t asleep; /* a bit for each worker */
  _Atomic uint32_t alarm;  /* the futex */
  int workers;
} crew;

static _Thread_local unsigned spins; /* since this thread last had something to do */

/* Workers with a lower number may work. */
static int places(void) { return (int)max64(0, crew.allowed - crew.external); }

static bool run_one(work_queue l) {
  queue *q = &crew.queues[l];
  int64_t ticket = atomic_load(&q->claimed);
  while (ticket < atomic_load(&q->posted)) {
    job *j = atomic_load_explicit(&q->jobs[ticket % QUEUE], memory_order_relaxed);
    if (atomic_compare_exchange_weak(&q->claimed, &ticket, ticket + 1)) {
      j->run(j, ticket - j->first_ticket);
      atomic_fetch_add(&j->finished, 1);
      spins = 0;
      return true;
    }
  }
  return false;
}

static bool run_copy(work_queue favourite) {
  return run_one(favourite) || run_one(QUEUE_PACK) || run_one(QUEUE_UNPACK) ||
         run_one(QUEUE_BACKGROUND);
}

static bool run_any(work_queue favourite) { return run_copy(favourite) || run_one(QUEUE_CPU_BLAS); }

static bool has_work(void) {
  for (work_queue l = 0; l < QUEUES; l++)
    if (atomic_load(&crew.queues[l].claimed) < atomic_load(&crew.queues[l].posted))
      return true;
  return false;
}

/* Wakes two sleepers, each of which wakes two more: one thread would take too long over all. */
static void wake_some(void) {
  const uint32_t sleepers = crew.asleep & (uint32_t)((1ULL << places()) - 1);
  const uint32_t after_one = sleepers & (sleepers - 1),
                 wanted = sleepers ^ (after_one & (after_one - 1));
  if (!wanted)
    return;
  crew.asleep &= ~wanted;
  crew.alarm++;
  syscall(SYS_futex, &crew.alarm, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL, wanted);
}

static void sleep_until_woken(int number) {
  const uint32_t bit = 1U << number;
  crew.asleep |= bit;
  for (uint32_t alarm = crew.alarm; crew.asleep & bit; alarm = crew.alarm) {
    if (number < places() && has_work())
      crew.asleep &= ~bit;
    else
      syscall(SYS_futex, &crew.alarm, FUTEX_WAIT_BITSET_PRIVATE, alarm, NULL, NULL, bit);
  }
  wake_some();
}

/* Cores may be fewer than threads, and whoever holds a piece could wait milliseconds behind one of
 * ours that is only spinning. But a yield to a stranger that spins costs as much, so it comes late.
 */
static void relax(void) {
  _mm_pause();
  if (++spins % SPINS_TO_A_YIELD == 0)
    sched_yield();
}

static void *work(void *argument) {
  const int number = (int)(intptr_t)argument;
  pthread_setname_np(pthread_self(), "offblas");
  int claimed = -1;
  for (int64_t idle_since = 0;;) {
    affinity_claim_core(&claimed);
    if (number < places() && run_any(number % QUEUE_CPU_BLAS)) {
      idle_since = 0;
      continue;
    }
    const int64_t now = clock_nanoseconds();
    idle_since = idle_since ? idle_since : now;
    if (number < places() &&
        now - idle_since < (crew.calls ? tuning.spin_busy : tuning.spin_idle)) {
      relax();
    } else {
      affinity_release_core(&claimed);
      sleep_until_woken(number);
      idle_since = 0;
    }
  }
  return NULL;
}

void pool_join(int number, const _Atomic bool *is_over) {
  int claimed = -1;
  crew.external++;
  for (int64_t busy_at = clock_nanoseconds(); !*is_over;) {
    affinity_claim_core(&claimed);
    if (run_copy(number % QUEUE_CPU_BLAS))
      busy_at = clock_nanoseconds();
    else if (clock_nanoseconds() - busy_at < tuning.spin_external)
      relax();
    else
      break;
  }
  affinity_release_core(&claimed);
  crew.external--;
  if (has_work())
    wake_some();
}

bool pool_spawn(void *(*main)(void *), void *argument) {
  sigset_t blocked;
  sigfillset(&blocked);
  /* A fault on an operand must still reach the program's handler, as it would on its own thread. */
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread;
  const bool started = !pthread_attr_setsigmask_np(&attributes, &blocked) &&
                       !pthread_create(&thread, &attributes, main, argument);
  pthread_attr_destroy(&attributes);
  return started;
}

int pool_threads_for(int64_t bytes, int allowed, int devices) {
  return (int)clamp64(bytes / tuning.thread_share, 1, min64(allowed, tuning.threads * devices));
}

void pool_begin(int threads) {
  spins = 0;
  affinity_mark_caller();
  const int wanted = (int)min64(threads, POOL_MOST_WORKERS) - 1;
  pthread_mutex_lock(&crew.lock);
  while (crew.workers < wanted && pool_spawn(work, (void *)(intptr_t)crew.workers))
    crew.workers++;
  const int allowed = wanted < crew.workers ? wanted : crew.workers;
  if (!crew.calls++ || allowed > crew.allowed)
    crew.allowed = allowed;
  pthread_mutex_unlock(&crew.lock);
  wake_some();
}

void pool_end(void) { crew.calls--; }

void pool_post(work_queue l, job *j, void (*run)(job *, int64_t), int64_t pieces) {
  queue *q = &crew.queues[l];
  pthread_mutex_lock(&crew.lock);
  while (q->posted + pieces - q->claimed > QUEUE) {
    pthread_mutex_unlock(&crew.lock);
    run_one(l);
    pthread_mutex_lock(&crew.lock);
  }
  const int64_t first = q->posted;
  j->run = run;
  j->pieces = pieces;
  j->first_ticket = first;
  atomic_store_explicit(&j->finished, 0, memory_order_relaxed);
  for (int64_t ticket = first; ticket < first + pieces; ticket++)
    atomic_store_explicit(&q->jobs[ticket % QUEUE], j, memory_order_relaxed);
  q->posted = first + pieces;
  pthread_mutex_unlock(&crew.lock);
  wake_some();
}

void pool_idle(void) {
  affinity_mark_caller();
  if (crew.allowed >= tuning.self_sufficient || !(run_one(QUEUE_PACK) || run_one(QUEUE_UNPACK)))
    relax();
}

void pool_finish(job *j) {
  while (!job_is_done(j))
    if (!run_any(QUEUE_UNPACK))
      relax();
}

void pool_run(int threads, work_queue l, job *j, void (*run)(job *, int64_t), int64_t pieces) {
  pool_begin(threads);
  pool_post(l, j, run, pieces);
  pool_finish(j);
  pool_end();
}

void pool_after_fork(void) {
  if (crew.workers || crew.calls || crew.external || pthread_mutex_trylock(&crew.lock)) {
    memset(&crew, 0, sizeof crew);
    affinity_after_fork();
  } else
    pthread_mutex_unlock(&crew.lock);
}
