/* The signs of eigenvectors and singular vectors differ between the CPU and the GPU, and a seeded
 * sample depends on them. So does the order of a nonsymmetric matrix's eigenvalues. So an input
 * that comes again goes to the side that it went to before. */
#pragma once

#include "core/ops/lapack_op.h"

typedef enum { SIDE_UNKNOWN, SIDE_CPU, SIDE_GPU } remembered_side;

/* From a sample of the input: inputs that share a fingerprint only share a side. It is 0 for an op
 * whose results have no such freedom. */
uint32_t input_fingerprint(const lapack_op *op);

remembered_side input_recall(uint32_t fingerprint);
void input_remember(uint32_t fingerprint, remembered_side side);
