#pragma once

#include "tools/problem/problem.h"

/* SplitMix64's mixing function. */
static inline uint64_t random_mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

/* A call to one of the nine classic routines, with each size between the bounds on a log scale.
 * A third are square. It remains to be completed. */
problem random_problem(uint64_t *state, int64_t least, int64_t most);

/* The same over all routines, with batches, interfaces, padding and special scalars. Complete. */
problem random_awkward_problem(uint64_t *state, int64_t most);
