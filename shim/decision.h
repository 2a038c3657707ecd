/* Where an op runs, and why. */
#pragma once

#include "fallback/provider.h"
#include "gpu/status.h"

/* Why a call stays on the CPU. The first values are those of gpu_status, where GPU_OK is no reason. */
typedef enum {
  REASON_NONE = GPU_OK,
  REASON_TOO_SMALL = GPU_STATUSES,
  REASON_START_NOT_REPAID,
  REASON_FORCED,
  REASON_TRIVIAL,
  REASONS
} reason;

typedef struct {
  int reason;
  int threads;        /* that the call may use; set unless the op is plainly too small */
  double cpu_seconds; /* the estimate, or 0 if there is none */
} decision;

decision decision_make(const provider *p, const op *o);
