/* Where a call runs, and why: one pure function of the call, of what is known of the machine, and
 * of one state. It never reads the clock, and does not know whether the server is running, so a
 * lone program makes the same decisions twice. */
#pragma once

#include "gpu/queue/status.h"
#include "shim/policy/cost_model.h"

/* Why a call stays on the CPU. The first values are those of gpu_status, where GPU_OK is no reason.
 */
typedef enum {
  REASON_NONE = GPU_OK,
  REASON_TOO_SMALL = GPU_STATUSES,
  REASON_START_NOT_REPAID,
  REASON_FORCED,
  REASON_TRIVIAL,
  REASON_ROUNDING, /* these three are kinds of GPU_UNSUITED that are known before a call begins */
  REASON_WORKSPACE,
  REASON_OPTIONS,
  REASON_NOT_TAKEN,
  REASON_SAME_INPUT, /* the same input has had its vectors from the CPU */
  REASONS
} reason;

/* All that a process's earlier calls leave to its later ones. */
typedef struct {
  /* Seconds that a GPU would have saved, as each depth of the CPU's calibration has seen them. */
  double forgone[DEPTH_FULL + 1];
  bool is_repaid;     /* whether that has come to enough to start the server */
  double trial_funds; /* seconds that may be spent on timing close calls */
} policy_state;

#define POLICY_START {.trial_funds = 0.1}

typedef struct {
  int threads;
  bool is_eager;
  bool is_tunable;        /* whether a trial can time such a call */
  const cpu_profile *cpu; /* nullptr if none has been measured */
  const gpu_profile *gpu; /* the same */
  bool gpu_was_sought;    /* among the measurements of earlier runs */
  bool gpu_is_current;    /* whether it is known to be that of the device in use */
  estimate correction;    /* measured over modelled for a similar shape, or zeros */
  estimate slowdown; /* what competition has lately done to such calls, or zeros if none is felt */
} knowledge;

/* What must be found out before the call can be placed. It is then decided again. */
typedef enum { NEED_NOTHING, NEED_CPU, NEED_LAST_GPU, NEED_GPU, NEED_CORRECTION } need;

typedef struct {
  need need;
  cpu_depth depth; /* with NEED_CPU */
  int reason;
  estimate seconds; /* on an idle machine, or zeros */
  double service;   /* of the device's time that the call takes */
  double
      most_backlog; /* seconds of others' calls on the device behind which it is still better off */
  bool starts_keeping; /* the matrix that keeps returning */
  bool always_cpu;     /* the CPU is done with it before any GPU could have answered */
} decision;

decision decide(const work_size *w, const knowledge *known, policy_state *state);
