/* Runs an op that lies on the device, by the vendor's BLAS or the built-in kernels. */
#pragma once

#include "gpu/backend/device.h"

/* Makes ready for the op and all its steps. False, with the device's status set, if it cannot. */
bool dispatch_prepare(device *d, const blas_op *o);

/* Queues anything but OP_RANK2 on a compute stream. A shaped c is computed as if it were full, and
 * a product's c is none of its factors. */
void dispatch_run(device *d, stream_role role, const blas_op *o);
