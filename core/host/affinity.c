#include "core/host/affinity.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

static _Atomic bool taken[CPU_SETSIZE];
static _Alignas(64) _Atomic int callers_core = -1;

void affinity_mark_caller(void) {
  const int core = sched_getcpu();
  if (atomic_load_explicit(&callers_core, memory_order_relaxed) != core)
    callers_core = core;
}

static bool claim(int core) {
  return core != callers_core && !taken[core] && !atomic_exchange(&taken[core], true);
}

/* Returns the free core that it has moved to, or -1. The next ones are likely to
 * share its memory. */
static int move_from(int core) {
  cpu_set_t allowed, only;
  if (sched_getaffinity(0, sizeof allowed, &allowed))
    return -1;
  for (int other = (core + 1) % CPU_SETSIZE; other != core; other = (other + 1) % CPU_SETSIZE)
    if (CPU_ISSET(other, &allowed) && claim(other)) {
      CPU_ZERO(&only);
      CPU_SET(other, &only);
      if (!sched_setaffinity(0, sizeof only, &only))
        sched_setaffinity(0, sizeof allowed, &allowed);
      return other;
    }
  return -1;
}

void affinity_claim_core(int *claimed) {
  static _Thread_local int stuck_on =
      -1; /* where a move has been tried, so as not to try at every piece */
  const int core = sched_getcpu();
  if (core < 0 || core >= CPU_SETSIZE || core == stuck_on ||
      (core == *claimed && core != callers_core))
    return;
  affinity_release_core(claimed);
  *claimed = claim(core) ? core : move_from(core);
  stuck_on = *claimed != core && sched_getcpu() == core ? core : -1;
}

void affinity_release_core(int *claimed) {
  if (*claimed >= 0)
    taken[*claimed] = false;
  *claimed = -1;
}

void affinity_after_fork(void) {
  for (int core = 0; core < CPU_SETSIZE; core++)
    taken[core] = false;
}
