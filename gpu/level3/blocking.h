/* The sizes of a plan's tiles and pools. It is pure. */
#pragma once

#include "core/ops/plan.h"

/* Plans a non-trivial op for at most `budget` bytes of device memory, and output tiles of at most
 * `largest` bytes. The built-in kernels want fewer and larger tiles. False if nothing fits. */
bool plan_for_device(plan *p, const blas_op *o, int64_t budget, int64_t largest,
                     bool builtin_tiles);

int64_t plan_device_bytes(const plan *p);
