/* The terms on which one call uses the GPU, and what came of it. */
#pragma once

#include "gpu/queue/command.h"
#include "gpu/queue/status.h"

enum { CALL_MATRICES = 2 };

typedef struct {
  int threads;         /* that may copy */
  double seconds;      /* of the device's time that it is expected to take, or 0 */
  bool may_decline;    /* whether it should rather be refused with GPU_BUSY than wait behind... */
  double most_backlog; /* ...more than so many seconds of other calls */
  const view *matrices[CALL_MATRICES]; /* inputs that may be on the device already, or nullptr */
  const view *starts_keeping; /* the one of those that is to stay from now on, or nullptr */
  bool needs_resident;        /* whether to be refused rather than upload the first */
  emulation emulation;
  /* If it is given, a member of a LAPACK batch that fails a check only says so here. Its outputs
   * are written like the others', and are not to be used. */
  gpu_status *statuses;
  /* The outcome: */
  gpu_status status;
  double backlog; /* that it found */
  int64_t link_bytes, reused_bytes;
  int fp_flags; /* those of fenv.h that the same arithmetic would have raised on the CPU */
} gpu_call;
