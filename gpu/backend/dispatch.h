/* Runs an op that lies on the device, by the vendor's BLAS or the built-in kernels. */
#pragma once

#include "gpu/backend/device.h"

/* Queues anything but OP_RANK2 on a compute stream. A shaped c is computed as if it were full, and
 * a product's c is none of its factors. */
void dispatch_run(device *d, stream_role role, const blas_op *o);
