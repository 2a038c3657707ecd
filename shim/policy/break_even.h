/* When starting the GPU is worth it.
 *
 * A process cannot know how much work is still to come, so it rents until the rent equals the
 * price: once the time that a GPU would have saved reaches the cost of starting one, start-up
 * begins in the background, and calls move over when the CPU has done about as much work as
 * start-up can hide behind. A call that is longer than that waits for the GPU instead. The caller
 * holds the calibration lock. */
#pragma once

#include "shim/policy/calibration.h"

typedef enum { LIBRARY_BLAS, LIBRARY_SOLVER, LIBRARIES } gpu_library;

/* Notes a call that a fast GPU might win, one of so many that the cores run abreast. Returns
 * whether calls may go to the GPU now. */
bool startup_is_repaid(const provider *p, int threads, int parallel_callers, const work_size *w,
                       gpu_library library);
