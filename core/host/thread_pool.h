/* The worker threads, which run pieces of jobs on the host. They are made on first need, take no
 * signals, sleep when there is nothing to do, and end after an idle second or before a fork.
 *
 * Each calling thread has queues of its own, and works on them too. Workers help all callers, but
 * only as far as the callers leave cores free. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Each of the first three queues is the first choice of a third of the workers. The last is for
 * calls of the CPU's BLAS, which that library's own threads must not make. */
typedef enum { QUEUE_PACK, QUEUE_UNPACK, QUEUE_BACKGROUND, QUEUE_CPU_BLAS, QUEUES } work_queue;

enum { JOB_MOST_PIECES = 1024, POOL_MOST_WORKERS = 32 };
enum { POOL_COPYING_THREADS = 14 }; /* more than this many cannot copy faster */

/* Embed a job first in a larger struct to give `run` its data. It must live until it is done. */
typedef struct job {
  void (*run)(struct job *self, int64_t piece);
  int64_t pieces, first_ticket;
  _Atomic int64_t finished;
} job;

/* The threads that are worth waking to move so many bytes to and from some devices. */
int pool_threads_for(int64_t bytes, int allowed, int devices);

/* Runs `body`, which may post jobs for `threads` threads, the caller included. However the body is
 * left, no piece runs afterwards. */
void pool_scope(int threads, void (*body)(void *), void *data);

/* The next four are for such a body. */
void pool_post(work_queue q, job *j, void (*run)(job *, int64_t), int64_t pieces);
static inline bool job_is_done(job *j) { return atomic_load(&j->finished) == j->pieces; }
/* For a caller that has nothing else to do: runs a piece if the workers are too few to do without
 * it, and returns whether it did. */
bool pool_help(void);
/* Runs pieces until the job is done. */
void pool_finish(job *j);

/* A scope with one job. */
void pool_run(int threads, work_queue q, job *j, void (*run)(job *, int64_t), int64_t pieces);

/* One turn of a loop that spins. */
void pool_relax(void);

/* Makes a thread that is not ours stand in for a worker, until `is_over` or until it has long had
 * nothing to do. `number` is below POOL_MOST_WORKERS, and no other such thread has it. */
void pool_join(int number, const _Atomic uint32_t *is_over);
