/* Borrowing OpenBLAS's threads as our workers.
 *
 * They spin for about 0.1 s after each threaded call, and those in NumPy's and SciPy's wheels never
 * yield. Threads of ours on the same cores would lose whole scheduler ticks to them, and make the
 * next CPU call lose some too. So while they spin, they do our copying. */
#pragma once

#include "core/host/thread_pool.h"
#include "fallback/provider/provider.h"

typedef struct openblas_pool openblas_pool;

/* Runs `work` on this thread, for a call of `p` that moves so many bytes. */
void borrow_run(const provider *p, int threads, double bytes, void (*work)(void *), void *argument);

/* The pool for a series of borrow_job: one that is spinning, the provider's own, or nullptr. */
openblas_pool *borrow_pool(const provider *p);

/* Runs a job with a thread for each piece. OpenBLAS's threads get the same pieces each time, at a
 * fraction of the cost of our queue. With no pool, our own workers do it. */
void borrow_job(openblas_pool *from, job *j, void (*run)(job *, int64_t), int pieces);
