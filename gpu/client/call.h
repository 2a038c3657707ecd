/* The terms on which one call uses the GPU, and what came of it. */
#pragma once

#include "gpu/queue/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int threads;         /* that may copy */
  double seconds;      /* of the device's time that it is expected to take, or 0 */
  bool may_decline;    /* whether it should rather be refused with GPU_BUSY than wait behind... */
  double most_backlog; /* ...more than so many seconds of other calls */
  /* The outcome: */
  gpu_status status;
  double backlog; /* that it found */
  int64_t link_bytes;
  int fp_flags; /* those of fenv.h that the same arithmetic would have raised on the CPU */
} gpu_call;
