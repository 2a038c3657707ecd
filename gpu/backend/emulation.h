/* Products in double precision from INT8 units, for cards whose FP64 units are few. */
#pragma once

#include "gpu/backend/device.h"

#define EMULATION_WORKSPACE MIB(512)

bool emulation_is_possible(const device *d);

/* Queues an op that `emulation_suits`. */
void emulation_run(device *d, stream_role role, const blas_op *o);
