/* Keeps the crew's threads on different cores.
 *
 * The scheduler often wakes a thread on a core that is in use, above all in a virtual machine, and
 * a call is over before it balances them. Two of ours on one core stall the pipeline for a time
 * slice. So a worker that finds its core taken moves itself. It is never left pinned. */
#pragma once

/* Says that this thread, which is the program's and is never moved, is using its core. */
void affinity_mark_caller(void);

/* For a worker that is about to work. `seat` is its own, and starts as -1. */
void affinity_claim_core(int *claimed);
void affinity_release_core(int *claimed);

void affinity_after_fork(void);
