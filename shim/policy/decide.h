/* Where a call runs, and why. That follows from the calibration and the calls so far, never from
 * the clock. Only threads that call at once can sway it, by keeping the GPU busy. */
#pragma once

#include "core/ops/lapack_op.h"
#include "fallback/provider/provider.h"
#include "gpu/queue/status.h"

/* Why a call stays on the CPU. The first values are those of gpu_status, where GPU_OK
 * is no reason. */
typedef enum {
  REASON_NONE = GPU_OK,
  REASON_TOO_SMALL = GPU_STATUSES,
  REASON_START_NOT_REPAID,
  REASON_BUSY,
  REASON_FORCED,
  REASON_TRIVIAL,
  REASONS
} reason;

typedef struct {
  int reason;
  int threads;        /* that the GPU's pipeline may use */
  double cpu_seconds; /* the estimate, or 0 if there is none */
  int64_t booked;     /* nanoseconds of the GPU's time */
  bool always_cpu;    /* the CPU is done with this op before any GPU could have answered */
} decision;

decision decision_for_op(const provider *p, const blas_op *o);
decision decision_for_task(const provider *p, const task *t);

/* Follows each decision, once the GPU has done its part. */
void decision_end(const decision *d);

/* Follows each call, once all of it is done. */
void decision_leave(void);

/* The n from which a square gemm wins on the GPU, or 0 if it never does. Starts and calibrates. */
int64_t decision_crossover(const provider *p, precision letter);
