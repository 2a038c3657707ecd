/* Matrices on which the vendors' eigensolvers have been seen to fail, through syev and gesvd. */
#pragma once

#include "tools/problem/oracle.h"

/* Checks both routines on the matrix of a seed, whose order is at most `largest`, and describes it.
 * Returns nullptr, or what was wrong. */
const char *hard_case_check(oracle *o, uint64_t seed, int64_t largest, char text[PROBLEM_TEXT]);
