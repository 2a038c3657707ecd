#pragma once

#include "shim/decode/signature.h"

/* Writes one line in the syntax of rocblas-bench, for the op in its column-major form. */
void log_op(const signature *s, const blas_op *o);
