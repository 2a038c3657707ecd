/* The worker threads. They only run pieces of jobs on the host, and never call a GPU library.
 * They are made on first need, take no signals, and sleep when there is nothing to do. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Each of the first three lanes is the first choice of a third of the workers. The last is for
 * calls of the provider, which its own threads must not make. */
typedef enum { LANE_IN, LANE_OUT, LANE_SPARE, LANE_PROVIDER, LANES } lane;

enum { JOB_MOST_PIECES = 2048, CREW_MOST_WORKERS = 32 };

/* Embed a job first in a larger struct to give `run` its data. It must live until it is done. */
typedef struct job {
  void (*run)(struct job *self, int64_t piece);
  int64_t pieces, first_ticket;
  _Atomic int64_t finished;
} job;

/* The threads that are worth waking to move so many bytes to and from some devices. */
int crew_size(int64_t bytes, int allowed, int devices);

/* Brackets a call that wants `threads` threads, the caller's own included. */
void crew_begin(int threads);
void crew_end(void);

/* Makes this thread a guest that stands in for a worker, until `is_over` or until it has long had
 * nothing to do. */
void crew_visit(int number, const _Atomic bool *is_over);

void crew_post(lane l, job *j, void (*run)(job *, int64_t), int64_t pieces);

static inline bool job_is_done(job *j) { return atomic_load(&j->finished) == j->pieces; }

/* Called by a thread that polls: lends a hand if the crew is too small to do without it. */
void crew_idle(void);

/* Runs pieces until the job is done. */
void crew_finish(job *j);

/* All of the above, for a call that has one job. */
void crew_run(int threads, lane l, job *j, void (*run)(job *, int64_t), int64_t pieces);

/* Starts a detached thread with all signals blocked. */
bool crew_spawn(void *(*main)(void *), void *argument);

/* Forgets the threads, in a child that fork left without them. */
void crew_after_fork(void);
