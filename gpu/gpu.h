/* The GPU, as the shim sees it. Nothing here prints or exits. The signal mask, the floating-point
 * environment and the current GPU context are left as found; errno is not. */
#pragma once

#include "core/ops/lapack_op.h"
#include "core/ops/plan.h"
#include "gpu/queue/status.h"

enum { GPU_MOST_DEVICES = 16 };

enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_HIP };
enum { KERNELS_AUTO, KERNELS_VENDOR, KERNELS_BUILTIN };

typedef struct {
  int backend, kernels;
  int devices[GPU_MOST_DEVICES], device_count; /* a count of -1 asks for all, and 0 for one */
  int64_t memory_cap;                          /* on each device, or 0 */
  int local_rank, local_ranks;                 /* among the MPI ranks of this machine */
} gpu_settings;

/* Called once, before anything else. Starts nothing. */
void gpu_configure(const gpu_settings *settings);

/* Begins start-up on another thread, and returns at once: whether it is over. */
bool gpu_start_early(void);

/* Starts the GPU, or waits for it. */
gpu_status gpu_start(void);

/* GPU_OK unless it is already known that gpu_start would fail. */
gpu_status gpu_outlook(void);

/* For the report: the devices in use, and what went wrong. Either may be empty. */
const char *gpu_description(void);
const char *gpu_problem(void);

typedef struct {
  gpu_status status;
  /* Unless the status is GPU_OK: how many outputs of each share of the plan were committed.
   * The rest is untouched. There are no shares if nothing was begun. */
  plan plan;
  int64_t committed[GPU_MOST_DEVICES];
  int64_t bytes_up, bytes_down;
} gpu_outcome;

/* Runs a non-trivial op, with at most `threads` threads copying. */
void gpu_run(const blas_op *o, int threads, gpu_outcome *outcome);

/* Runs a LAPACK task. Unless that succeeds, its inputs are as they were. Adds to
 * the bytes moved. */
gpu_status gpu_solve(const task *t, int threads, int64_t *link_bytes);

/* Loads the solver library now, so that gpu_problem says if it is missing. */
void gpu_look_for_solver(void);

/* Measures the link, both ways at once, in bytes a second, and gemm on resident data in flop/s. */
gpu_status gpu_measure_peaks(precision p, double *link, double *rate);
