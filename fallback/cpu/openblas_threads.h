/* Borrowing OpenBLAS's threads as our workers.
 *
 * They spin for about 0.1 s after each threaded call, and those in NumPy's and SciPy's wheels never
 * yield. Threads of ours on the same cores would lose whole scheduler ticks to them, and make the
 * next CPU call lose some too. So while they spin, they do our copying. */
#pragma once

#include "core/host/thread_pool.h"
#include "fallback/provider/provider.h"

/* Runs `work` on this thread, for a call of `p` that moves so many bytes. */
void borrow_run(const provider *p, int threads, double bytes, void (*work)(void *), void *argument);
