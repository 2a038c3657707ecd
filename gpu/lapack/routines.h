/* LAPACK's routines, from a few of the vendor's and level 3.
 *
 * The GPU finishes only the regular case. A singular or indefinite matrix, one that is so within
 * rounding, and a failure to converge all go back to the CPU, which then says what LAPACK says. */
#pragma once

#include "gpu/backend/vendor_solver.h"
#include "gpu/lapack/transaction.h"

typedef struct {
  const task *host;
  solver_call call; /* the same task, on the device */
  view identity, other;
  resident resident;
  device *device;
  void *scratch; /* on the host: 16 bytes for each row or column of a */
} work;

/* Gives every matrix its place in the arena. */
void recipe_lay_out(work *w);

/* Uploads, computes, and notes the results that are to be committed. */
void recipe_run(work *w);
