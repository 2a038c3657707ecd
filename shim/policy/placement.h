/* Places each call: gathers what `decide` asks for, keeps its state, and learns from the outcome.
 */
#pragma once

#include "gpu/client/call.h"
#include "shim/policy/calibration.h"
#include "shim/policy/input_memory.h"

typedef struct {
  int reason;    /* for staying on the CPU. The caller sets it again if the GPU declines or fails */
  gpu_call call; /* the terms on which to offload */
  decision decision;
  subject subject;
  work_size work;
  const view *returning; /* the input that `work` says so of */
  fingerprint fingerprint;
  int64_t began; /* 0 unless the outcome is of interest */
} placement;

/* `refusal` is a reason for the CPU that the caller knows already, or REASON_NONE. */
void place_blas(placement *p, const provider *library, const blas_op *o, int refusal);
/* For a batch whose members the CPU would take one after another. */
void place_looped_blas(placement *p, const provider *library, const blas_op *o, int refusal);
void place_level2(placement *p, const provider *library, const level2_op *o, int refusal);
void place_lapack(placement *p, const provider *library, const lapack_op *op, int refusal);

/* For a LAPACK call that stays on the CPU: whether the calls that it makes must stay there too. */
bool placement_is_wholly_for_cpu(const placement *p);

/* Follows each placement, once the whole call is done. */
void placement_end(const placement *p);

/* The n from which a square gemm wins on the GPU, or 0 if it never does. Starts and calibrates. */
int64_t placement_crossover(const provider *p, precision letter);
