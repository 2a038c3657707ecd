/* Where the model has the two sides close, a provider's quirks decide. So such a call's class of
 * shapes is timed on both sides, once on a machine. */
#pragma once

#include "shim/policy/calibration.h"

/* The shape that stands for a call's class. */
typedef struct {
  blas_op op;
  uint64_t key;
} trial_shape;

trial_shape autotune_shape(const subject *s, const gpu_profile *gpu, const blas_op *o);

/* Measured over modelled for that shape, or zeros if this process has not had it timed. */
estimate autotune_recall(const trial_shape *trial);

/* The seconds that timing it would take. */
double autotune_cost(const subject *s, const knowledge *known, const trial_shape *trial);

/* Times it, unless the store has it. For use while calibrating exclusively. */
void autotune_measure(const subject *s, const knowledge *known, const trial_shape *trial);
