#pragma once

#include "core/ops/blas_op.h"

/* Writes the first matrix of a real, transposed view to `buffer` as the matrix that it stands for,
 * and returns a plain view of that. */
view transpose_into(char *buffer, const view *v);
