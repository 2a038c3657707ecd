/* Runs a plan on one device. It knows no routine: a step has its tiles placed, is launched, and has
 * its output fetched if it is the last for that tile. Many steps are under way at once. */
#pragma once

#include "gpu/level3/tile_cache.h"
#include "gpu/memory/staging.h"

enum { EXECUTOR_WINDOW = STREAM_EVENTS };

typedef struct {
  blas_op op;       /* on the device */
  int64_t uploaded; /* the mark of STREAM_UP that it needs */
  int64_t outputs;  /* that are complete once this step is */
  stream_role stream;
  int64_t computed; /* the mark of that stream, once it is launched */
  bool last;
  packed_tile result;
} placed_step;

typedef struct {
  device *device;
  plan plan;        /* of the device's part */
  double host_beta; /* the rest */
  plan_cursor cursor;
  tile_cache tiles;
  staging staging;
  step next; /* the step being placed, of which some operands may have slots */
  slot *operands[ROLES];
  bool has_next;
  placed_step window[EXECUTOR_WINDOW];
  int64_t placed, launched, fetched, retired; /* steps pass these stages in order */
  int64_t uploaded, awaited[COMPUTE_STREAMS];
} executor;

/* The device's arena must hold the plan. A failure shows in the device's status. */
void executor_begin(executor *e, device *d, const plan *p, int64_t most_pinned);

/* Does what can be done now, on a device that is entered. Returns whether that was anything. */
bool executor_advance(executor *e);

/* Whether all outputs are committed, or the device has failed. */
bool executor_is_over(const executor *e);

/* Returns how many outputs reached the caller's memory. The others are untouched. */
int64_t executor_end(executor *e);
