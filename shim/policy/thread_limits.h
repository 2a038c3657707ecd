#pragma once

#include "fallback/provider/provider.h"

/* How many threads a call may keep busy: within the affinity mask, the cgroup's quota, this MPI
 * rank's share of the cores, and the provider's present limit. */
int threads_allowed(const provider *p);
