#include "shim/policy/thread_limits.h"
#include "core/host/resource_limits.h"
#include "shim/settings/settings.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>

enum { USES_OF_A_MASK = 32 }; /* before a thread asks for its affinity again */

/* For a provider with no setting of its own. The later variable wins, as in OpenBLAS. */
static int environment_limit(void) {
  static _Atomic int known;
  if (!known) {
    const char *const texts[] = {secure_getenv("OMP_NUM_THREADS"),
                                 secure_getenv("OPENBLAS_NUM_THREADS")};
    int64_t limit = INT_MAX;
    for (int i = 0; i < 2; i++)
      if (texts[i] && strtol(texts[i], nullptr, 10) > 0)
        limit = strtol(texts[i], nullptr, 10);
    known = (int)min64(limit, INT_MAX);
  }
  return known;
}

static int cores_allowed(void) {
  static _Atomic int quota;
  static thread_local int in_mask, uses;
  if (!quota)
    quota = limits_cores();
  if (uses++ % USES_OF_A_MASK == 0) {
    cpu_set_t mask;
    in_mask = sched_getaffinity(0, sizeof mask, &mask) ? quota : CPU_COUNT(&mask);
    uses = 1;
  }
  return (int)min64(in_mask, max64(1, quota / settings.gpu.local_ranks));
}

int threads_allowed(const provider *p) {
  const int cores = cores_allowed(), asked = provider_threads(p);
  return (int)min64(cores, asked ? asked : environment_limit());
}
