/* The worker threads. They only run pieces of jobs on the host, and never call a GPU library.
 * They are made on first need, take no signals, and sleep when there is nothing to do. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Each lane is the first choice of a third of the workers. The others take them in this order. */
typedef enum { LANE_IN, LANE_OUT, LANE_SPARE, LANES } lane;

enum { JOB_MOST_PIECES = 2048 };

/* Embed a job first in a larger struct to give `run` its data. It must live until it is done. */
typedef struct job {
  void (*run)(struct job *self, int64_t piece);
  int64_t pieces, first_ticket;
  _Atomic int64_t finished;
} job;

/* Brackets a call that wants `threads` threads, the caller's own included. */
void crew_begin(int threads);
void crew_end(void);

void crew_post(lane l, job *j, void (*run)(job *, int64_t), int64_t pieces);

static inline bool job_is_done(job *j) { return atomic_load(&j->finished) == j->pieces; }

/* Called by a thread that polls: lends a hand if the crew is too small to do without it. */
void crew_idle(void);

/* Runs pieces until the job is done. */
void crew_finish(job *j);

/* Starts a detached thread with all signals blocked. */
bool crew_spawn(void *(*main)(void *), void *argument);

/* Forgets the threads, in a child that fork left without them. */
void crew_after_fork(void);
