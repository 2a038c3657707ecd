#include "core/host/thread_pool.h"

#include "core/host/affinity.h"
#include "core/host/arch.h"
#include "core/host/futex.h"
#include "core/host/guard.h"
#include "core/host/intmath.h"
#include "core/host/lock.h"
#include "core/host/shelter.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

enum {
  TICKETS = 2 * JOB_MOST_PIECES,
  TEAMS = 32,
  SPINS_TO_A_YIELD = 2000,
  IDLE_SECONDS = 1,
  BYTES_FOR_A_THREAD = 64 << 10,
  SELF_SUFFICIENT = 6, /* with fewer workers, the caller copies too */
  /* Nanoseconds that an idle thread spins: a worker during a call and after it, and a borrowed
   * thread before it is given back. */
  SPIN_BUSY = 2000000,
  SPIN_IDLE = 100000,
  SPIN_EXTERNAL = 500000000,
};

/* Each piece has a ticket. Tickets only grow, so whoever claims one has read a job that still
 * lives. */
typedef struct {
  alignas(64) _Atomic int64_t posted;
  alignas(64) _Atomic int64_t claimed;
  alignas(64) job *_Atomic jobs[TICKETS];
} queue;

/* The queues of one scope. Only the thread that holds it posts. */
typedef struct {
  lock lock;
  queue queues[QUEUES];
} team;

/* Which team a worker may be running a piece of. */
typedef struct {
  alignas(64) team *_Atomic team;
} hazard;

static struct {
  team teams[TEAMS];
  _Atomic uint32_t active; /* a bit for each team that is open */
  _Atomic int threads;     /* that the callers allow, themselves included */
  _Atomic int external;
  _Atomic uint32_t asleep; /* a bit for each worker */
  _Atomic uint32_t alarm;  /* the futex */
  _Atomic uint32_t alive;  /* a bit for each worker that has not decided to end */
  _Atomic bool is_ending;
  hazard hazards[2 * POOL_MOST_WORKERS]; /* of workers, then of external threads */
  lock growth;                           /* for the next two */
  pthread_t workers[POOL_MOST_WORKERS];
  uint32_t joinable;
} pool;

static thread_local team *mine;
static thread_local unsigned spins; /* since this thread last had something to do */

static int helpers(void) { return pool.threads - (int)max64(1, __builtin_popcount(pool.active)); }

/* Workers with a lower number may work. */
static int places(void) { return (int)max64(0, helpers() - pool.external); }

static bool has_pieces(const queue *q) { return q->claimed < q->posted; }

static bool run_one(queue *q) {
  for (int64_t ticket = q->claimed; ticket < q->posted;) {
    job *j = atomic_load_explicit(&q->jobs[ticket % TICKETS], memory_order_relaxed);
    if (atomic_compare_exchange_weak(&q->claimed, &ticket, ticket + 1)) {
      j->run(j, ticket - j->first_ticket);
      j->finished++;
      spins = 0;
      return true;
    }
  }
  return false;
}

/* A queue of the team that has pieces: the favourite, or else the first before `end`. */
static queue *busy_queue(team *t, work_queue favourite, work_queue end) {
  if (has_pieces(&t->queues[favourite]))
    return &t->queues[favourite];
  for (queue *q = t->queues; q < t->queues + end; q++)
    if (has_pieces(q))
      return q;
  return nullptr;
}

/* The same over all teams. */
static queue *find_work(int number, work_queue end, team **found) {
  for (uint32_t left = pool.active; left; left &= left - 1) {
    *found = &pool.teams[__builtin_ctz(left)];
    queue *q = busy_queue(*found, (work_queue)(number % QUEUE_CPU_BLAS), end);
    if (q)
      return q;
  }
  return nullptr;
}

static bool has_work(void) { return find_work(0, QUEUES, &(team *){nullptr}) != nullptr; }

static bool help_any(int number, work_queue end) {
  team *t;
  queue *q = find_work(number, end, &t);
  if (q) {
    pool.hazards[number].team = t;
    run_one(q);
    atomic_store_explicit(&pool.hazards[number].team, nullptr, memory_order_release);
  }
  return q != nullptr;
}

static void wake(uint32_t workers) {
  pool.asleep &= ~workers;
  pool.alarm++;
  futex_wake(&pool.alarm, workers);
}

/* Wakes two sleepers, each of which wakes two more: one thread would take too long over all. */
static void wake_some(void) {
  const uint32_t sleepers = pool.asleep & (uint32_t)((1ULL << places()) - 1);
  const uint32_t after_one = sleepers & (sleepers - 1),
                 wanted = sleepers ^ (after_one & (after_one - 1));
  if (wanted)
    wake(wanted);
}

/* Returns false if the worker should end. */
static bool sleep_until_woken(int number) {
  const uint32_t bit = 1U << number;
  bool is_wanted = true;
  pool.asleep |= bit;
  for (uint32_t alarm = pool.alarm; pool.asleep & bit; alarm = pool.alarm) {
    const bool can_work = number < places() && has_work();
    is_wanted = !pool.is_ending &&
                (can_work || futex_wait(&pool.alarm, alarm, bit, IDLE_SECONDS) || pool.active);
    if (can_work || !is_wanted)
      pool.asleep &= ~bit;
  }
  wake_some();
  return is_wanted && !pool.is_ending;
}

/* With fewer cores than threads, a thread that holds a piece may be waiting for this one's core, so
 * this one yields. It does so late, since a yield to a thread that never yields back costs a whole
 * time slice. */
void pool_relax(void) {
  arch_pause();
  if (++spins % SPINS_TO_A_YIELD == 0)
    sched_yield();
}

/* Works until `is_over`, or until there has been nothing to do for a while. */
static void work_while_busy(int number, const _Atomic uint32_t *is_over) {
  int claimed = -1;
  for (int64_t busy_at = clock_nanoseconds(); is_over ? !*is_over : number < places();) {
    affinity_claim_core(&claimed);
    const int64_t patience = is_over ? SPIN_EXTERNAL : pool.active ? SPIN_BUSY : SPIN_IDLE;
    if (help_any(number, is_over ? QUEUE_CPU_BLAS : QUEUES))
      busy_at = clock_nanoseconds();
    else if (clock_nanoseconds() - busy_at < patience)
      pool_relax();
    else
      break;
  }
  affinity_release_core(&claimed);
}

static void *work(void *argument) {
  const int number = (int)(intptr_t)argument;
  pthread_setname_np(pthread_self(), "offblas");
  do
    work_while_busy(number, nullptr);
  while (sleep_until_woken(number));
  pool.alive &= ~(1U << number);
  return nullptr;
}

void pool_join(int number, const _Atomic uint32_t *is_over) {
  pool.external++;
  work_while_busy(POOL_MOST_WORKERS + number, is_over);
  pool.external--;
  if (has_work())
    wake_some();
}

static void join_workers(uint32_t workers) {
  for (uint32_t left = workers & pool.joinable; left; left &= left - 1)
    pthread_join(pool.workers[__builtin_ctz(left)], nullptr);
  pool.joinable &= ~workers;
}

/* In a shelter, so that they begin with signals blocked. */
static void start_workers(void *wanted) {
  sigset_t faults;
  /* A fault on an operand must still reach the program's handler, as it would on its own thread. */
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
  if (lock_try(&pool.growth)) {
    const uint32_t missing = *(uint32_t *)wanted & ~pool.alive;
    join_workers(missing);
    for (uint32_t left = missing; left; left &= left - 1) {
      const int number = __builtin_ctz(left);
      pool.alive |= 1U << number;
      if (pthread_create(&pool.workers[number], nullptr, work, (void *)(intptr_t)number)) {
        pool.alive &= ~(1U << number);
        break;
      }
      pool.joinable |= 1U << number;
    }
    lock_release(&pool.growth);
  }
}

int pool_threads_for(int64_t bytes, int allowed, int devices) {
  return (int)clamp64(bytes / BYTES_FOR_A_THREAD, 1,
                      min64(allowed, (int64_t)POOL_COPYING_THREADS * devices));
}

typedef struct {
  int threads;
  void (*body)(void *), *data;
  team *outer, *_Atomic team;
} scope;

static void open_scope(void *argument) {
  scope *s = argument;
  mine = nullptr;
  for (team *t = pool.teams; t < pool.teams + TEAMS && !mine; t++)
    if (!lock_is_mine(&t->lock)) {
      s->team = t;
      mine = lock_try(&t->lock) ? t : nullptr;
    }
  if (mine) {
    const int threads = (int)min64(s->threads, POOL_MOST_WORKERS);
    if (!atomic_fetch_or(&pool.active, 1U << (mine - pool.teams)) || threads > pool.threads)
      pool.threads = threads;
    uint32_t wanted = (1U << max64(0, helpers())) - 1;
    if (wanted & ~pool.alive)
      shelter_run(start_workers, &wanted);
    spins = 0;
    affinity_reserve(AFFINITY_CALLER, sched_getcpu());
    wake_some();
  }
  s->body(s->data);
}

/* Withdraws the pieces that nobody has claimed, and waits for the others. */
static void close_scope(void *argument) {
  scope *s = argument;
  team *t = s->team;
  mine = s->outer;
  if (!t || !lock_is_mine(&t->lock))
    return;
  for (queue *q = t->queues; q < t->queues + QUEUES; q++)
    if (has_pieces(q))
      q->claimed = q->posted;
  for (const hazard *h = pool.hazards; h < pool.hazards + COUNT_OF(pool.hazards); h++)
    while (h->team == t)
      pool_relax();
  pool.active &= ~(1U << (t - pool.teams));
  lock_release(&t->lock);
}

void pool_scope(int threads, void (*body)(void *), void *data) {
  guard_run(open_scope, close_scope, &(scope){threads, body, data, mine, nullptr});
}

void pool_post(work_queue which, job *j, void (*run)(job *, int64_t), int64_t pieces) {
  j->run = run;
  j->pieces = pieces;
  atomic_store_explicit(&j->finished, 0, memory_order_relaxed);
  if (!mine) { /* all teams are taken */
    for (; j->finished < pieces; j->finished++)
      run(j, j->finished);
    return;
  }
  queue *q = &mine->queues[which];
  const int64_t first = j->first_ticket = q->posted;
  while (first + pieces - q->claimed > TICKETS)
    run_one(q);
  for (int64_t ticket = first; ticket < first + pieces; ticket++)
    atomic_store_explicit(&q->jobs[ticket % TICKETS], j, memory_order_relaxed);
  q->posted = first + pieces;
  wake_some();
}

static bool help_myself(work_queue favourite) {
  queue *q = mine ? busy_queue(mine, favourite, QUEUES) : nullptr;
  return q && run_one(q);
}

bool pool_help(void) {
  const int teams = __builtin_popcount(pool.active);
  if (teams == 1)
    affinity_reserve(AFFINITY_CALLER, sched_getcpu());
  const int workers = (int)min64(helpers(), __builtin_popcount(pool.alive) + pool.external);
  return workers < SELF_SUFFICIENT * teams && help_myself(QUEUE_PACK);
}

void pool_finish(job *j) {
  while (!job_is_done(j))
    if (!help_myself(QUEUE_UNPACK))
      pool_relax();
}

typedef struct {
  work_queue queue;
  job *job;
  void (*run)(job *, int64_t);
  int64_t pieces;
} lone_job;

static void run_lone_job(void *argument) {
  const lone_job *l = argument;
  pool_post(l->queue, l->job, l->run, l->pieces);
  pool_finish(l->job);
}

void pool_run(int threads, work_queue q, job *j, void (*run)(job *, int64_t), int64_t pieces) {
  pool_scope(threads, run_lone_job, &(lone_job){q, j, run, pieces});
}

/* Before a fork, since Python warns of one in a process that has threads; and at exit, where
 * ThreadSanitizer would report them. */
[[gnu::destructor]] static void end_workers(void) {
  if (!pool.joinable || pool.active || !lock_try(&pool.growth))
    return;
  pool.is_ending = true;
  wake(UINT32_MAX);
  join_workers(UINT32_MAX);
  pool.is_ending = false;
  lock_release(&pool.growth);
}

static void in_child(void) {
  for (team *t = pool.teams; t < pool.teams + TEAMS; t++)
    if (t->lock.holder && !lock_is_mine(&t->lock)) {
      memset(t, 0, sizeof *t);
      pool.active &= ~(1U << (t - pool.teams));
    }
  memset(pool.hazards, 0, sizeof pool.hazards);
  pool.alive = pool.asleep = pool.joinable = 0;
  pool.external = 0;
  pool.is_ending = false;
  lock_after_fork(&pool.growth);
  affinity_after_fork();
}

[[gnu::constructor]] static void watch_forks(void) {
  pthread_atfork(end_workers, nullptr, in_child);
}
