/* Where the model has the two sides close, a provider's quirks decide. So such a call's class of
 * shapes is timed on both sides, once on a machine. The caller holds the calibration lock. */
#pragma once

#include "shim/policy/calibration.h"

typedef struct {
  double cpu, gpu;
} estimate;

/* The model's estimate, corrected by what was measured for the nearest shape. */
estimate autotune_estimate(const cpu_profile *cpu, const gpu_profile *gpu, const blas_op *o,
                           const work_size *w);

/* Part of what the GPU saves may be spent on such trials. */
void autotune_earn(double seconds_saved);
