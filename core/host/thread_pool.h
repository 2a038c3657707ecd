/* The worker threads. They only run pieces of jobs on the host, and never call a GPU library.
 * They are made on first need, take no signals, and sleep when there is nothing to do. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Each of the first three lanes is the first choice of a third of the workers. The last is for
 * calls of the provider, which its own threads must not make. */
typedef enum { QUEUE_PACK, QUEUE_UNPACK, QUEUE_BACKGROUND, QUEUE_CPU_BLAS, QUEUES } work_queue;

enum { JOB_MOST_PIECES = 2048, POOL_MOST_WORKERS = 32 };

/* Embed a job first in a larger struct to give `run` its data. It must live until it is done. */
typedef struct job {
  void (*run)(struct job *self, int64_t piece);
  int64_t pieces, first_ticket;
  _Atomic int64_t finished;
} job;

/* The threads that are worth waking to move so many bytes to and from some devices. */
int pool_threads_for(int64_t bytes, int allowed, int devices);

/* Brackets a call that wants `threads` threads, the caller's own included. */
void pool_begin(int threads);
void pool_end(void);

/* Makes this thread a guest that stands in for a worker, until `is_over` or until it has long had
 * nothing to do. */
void pool_join(int number, const _Atomic bool *is_over);

void pool_post(work_queue l, job *j, void (*run)(job *, int64_t), int64_t pieces);

static inline bool job_is_done(job *j) { return atomic_load(&j->finished) == j->pieces; }

/* Called by a thread that polls: lends a hand if the crew is too small to do without it. */
void pool_idle(void);

/* Runs pieces until the job is done. */
void pool_finish(job *j);

/* All of the above, for a call that has one job. */
void pool_run(int threads, work_queue l, job *j, void (*run)(job *, int64_t), int64_t pieces);

/* Starts a detached thread with all signals blocked. */
bool pool_spawn(void *(*main)(void *), void *argument);

/* Forgets the threads, in a child that fork left without them. */
void pool_after_fork(void);
