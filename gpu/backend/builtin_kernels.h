/* Loading and launching the built-in kernels. */
#pragma once

#include "gpu/backend/device.h"

/* Whether this build has kernels for the device. */
bool builtin_suits(const device *d);

/* Loads a precision's kernels, once. The first time on a machine, NVIDIA's driver compiles them. */
bool builtin_load(device *d, precision p);

/* Queues a product, or a solve of order at most SOLVE_ORDER. A shaped c is computed as if full. */
void builtin_run(device *d, stream_role role, const blas_op *o);
