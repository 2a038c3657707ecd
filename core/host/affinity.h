/* Keeps our threads on different cores.
 *
 * The scheduler often wakes a thread on a core that is in use, above all in a virtual machine, and
 * a call is over before it balances them. Two of ours on one core stall the pipeline for a time
 * slice. So a thread that finds its core taken moves itself. It is never left pinned. */
#pragma once

/* The threads that others must make way for. */
typedef enum { AFFINITY_CALLER, AFFINITY_SERVER, AFFINITY_RESERVATIONS } affinity_reservation;

/* Says which core such a thread is on, or -1. */
void affinity_reserve(affinity_reservation who, int core);

/* For a thread that is about to work. `claimed` is its own, and starts as -1. It stays -1 if no
 * core is free. */
void affinity_claim_core(int *claimed);
void affinity_release_core(int *claimed);

void affinity_after_fork(void);
