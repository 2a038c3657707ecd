#pragma once

#include "shim/decode/call.h"

/* The number of ops in the call: 1 unless it is a grouped batch. Negative if that is invalid. */
int64_t decode_count(const call *c);

/* Turns the call, or its next group, into an op. Returns the first bad argument, or ARG_NONE. */
argument decode_next(call *c, blas_op *o);
