/* The GPU, as the shim sees it: the one door for running work. Nothing here prints or exits, or
 * loads a vendor's library. The caller has disabled cancellation, and restores errno. */
#pragma once

#include "core/ops/lapack_op.h"
#include "core/ops/level2_op.h"
#include "core/ops/plan.h"
#include "gpu/client/call.h"
#include "gpu/client/channel_pool.h"
#include "gpu/client/reuse.h"
#include "gpu/client/servers.h"

/* Runs a non-trivial op. Unless that succeeds, `progress` says what is left to do. */
void gpu_run(const blas_op *o, gpu_call *call, plan_progress *progress);

/* Run a level-2 or a LAPACK op. Unless that succeeds, its inputs are as they were. */
void gpu_run_level2(const level2_op *o, gpu_call *call);
void gpu_solve(const lapack_op *op, gpu_call *call);

/* Loads the solver library now, so that gpu_problem says if it is missing. */
void gpu_look_for_solver(void);

typedef struct {
  double link;   /* bytes a second, both ways at once */
  double memory; /* bytes a second that a kernel reads from the device's own */
  double rate;   /* flop/s of gemm on resident data */
} gpu_peaks;

/* With `emulates`, only the rate counts: that of emulated products, or 1 if there are none. */
gpu_status gpu_measure_peaks(precision p, bool emulates, gpu_peaks *peaks);
