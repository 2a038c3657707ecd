/* A single-precision SVD, restated in double precision. A GPU's polar method refuses a matrix whose
 * condition nears the precision, which in single is as little as 1e5. */
#pragma once

#include "core/ops/lapack_op.h"

/* The task's sizes in double precision, with no memory yet. */
task widen_task(const task *narrow);

/* Gives it memory, and the input. False if there is none. */
bool widen_begin(task *wide, const task *narrow);

/* Rounds any results into the caller's memory, and frees the rest. */
void widen_end(const task *wide, const task *narrow, bool has_results);
