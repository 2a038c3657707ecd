/* Runs a plan on one device. It knows no routine: a step has its tiles placed, is launched, and has
 * its output fetched if it is the last for that tile. Many steps are under way at once. */
#pragma once

#include "gpu/level3/tile_cache.h"

enum { EXECUTOR_WINDOW = STREAM_EVENTS };

typedef struct {
  blas_op op;       /* on the device */
  int64_t uploaded; /* the event of STREAM_UP that it needs */
  int64_t outputs;  /* that are complete once this step is */
  stream_role stream;
  int64_t computed; /* the event of that stream, once it is launched */
  bool last;
  operand result;
} placed_step;

typedef struct {
  device_memory *memory;
  plan plan;        /* of the device's part */
  double host_beta; /* the rest */
  plan_cursor cursor;
  tile_cache tiles;
  step next; /* the step being placed, of which some operands may have slots */
  slot *operands[ROLES];
  bool has_next;
  placed_step window[EXECUTOR_WINDOW];
  int64_t placed, launched, fetched, retired; /* steps pass these stages in order */
  int64_t uploaded, awaited[COMPUTE_STREAMS];
} executor;

/* The memory must have room for the plan. nullptr after a failure, which the channel's status
 * shows.
 */
executor *executor_begin(device_memory *m, const plan *p);

/* Does what can be done now. Returns whether that was anything. */
bool executor_advance(executor *e);

/* Whether all outputs are committed, or the channel has failed. */
bool executor_is_over(const executor *e);

/* Returns how many outputs reached the caller's memory. The others are untouched. */
int64_t executor_end(executor *e);
