/* The signs of eigenvectors and singular vectors differ between the CPU and the GPU, and a seeded
 * sample depends on them. So does the order of a nonsymmetric matrix's eigenvalues. So an input
 * that comes again goes to the side that it went to before. */
#pragma once

#include "core/ops/lapack_op.h"

typedef enum { SIDE_UNKNOWN, SIDE_CPU, SIDE_GPU, SIDE_EITHER } remembered_side;

/* Hashes of a sample of the input, and of all of it, or 0. The second takes as long as a copy, so
 * without it, inputs that share a sample share a side. */
typedef struct {
  uint32_t sample, whole;
} fingerprint;

/* Takes the sample, unless the op's results have no such freedom. */
fingerprint input_fingerprint(const lapack_op *op);
void input_complete_fingerprint(fingerprint *f, const lapack_op *op);

/* Completes the fingerprint if inputs with its sample have been told apart before. */
remembered_side input_recall(fingerprint *f, const lapack_op *op);
void input_remember(fingerprint f, remembered_side side);
