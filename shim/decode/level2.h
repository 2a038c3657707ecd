#pragma once

#include "core/ops/level2_op.h"
#include "shim/decode/call.h"

/* Returns false for a call that is invalid or has nothing to multiply. */
bool decode_level2(const call *c, level2_op *o);
