#pragma once

#include "shim/decode/call.h"

typedef enum {
  TASK_IS_VALID,
  TASK_IS_NO_WORK, /* invalid, empty, or a workspace query: all the provider's business */
  TASK_IS_PARTIAL, /* asks for part of a spectrum */
} task_standing;

/* Fills all of the task but its pivots. */
task_standing task_decode(const call *c, task *t);

/* The least lengths that LAPACK documents for work, rwork and iwork. */
void task_least_workspace(const call *c, const task *t, int64_t least[3]);
