/* The sizes of a plan's tiles and pools. It is pure. */
#pragma once

#include "core/ops/plan.h"

/* The built-in kernels want larger tiles than a vendor's. Among many callers the fewest are best:
 * other calls keep the link busy, and each tile takes the driver's time from all. */
typedef enum { TILES_VENDOR, TILES_BUILTIN, TILES_FEWEST } tiling;

/* Plans a non-trivial op for at most `budget` bytes of device memory, and output tiles of at most
 * `largest` bytes. False if nothing fits. */
bool plan_for_device(plan *p, const blas_op *o, int64_t budget, int64_t largest, tiling style);

int64_t plan_device_bytes(const plan *p);
