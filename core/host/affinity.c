#include "core/host/affinity.h"

#include <sched.h>
#include <stdatomic.h>

static _Atomic bool taken[CPU_SETSIZE];
static alignas(64) _Atomic int reserved[AFFINITY_RESERVATIONS] = {-1, -1};

void affinity_reserve(affinity_reservation who, int core) {
  if (atomic_load_explicit(&reserved[who], memory_order_relaxed) != core)
    reserved[who] = core;
}

static bool is_reserved(int core) {
  return core == reserved[AFFINITY_CALLER] || core == reserved[AFFINITY_SERVER];
}

static bool claim(int core) {
  return !is_reserved(core) && !taken[core] && !atomic_exchange(&taken[core], true);
}

/* Returns the free core that this thread has moved to, or -1. The search starts at the next core,
 * which is likely to share this one's memory. */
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
  static thread_local int stuck_on = -1; /* where a move failed, so that it is not tried again */
  const int core = sched_getcpu();
  if (core < 0 || core >= CPU_SETSIZE || core == stuck_on ||
      (core == *claimed && !is_reserved(core)))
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
