/* The tile planner. It turns an op into a sequence of steps, each an op on tiles, and says how many
 * tiles must be held at once. It is pure: it touches no operand and no device.
 *
 * Consecutive steps build one output tile. Outputs come in an order that is also right in place:
 * once the first N have reached the caller's memory, the remaining steps finish the
 * op from there. */
#pragma once

#include "core/ops/blas_op.h"

typedef enum { ROLE_A, ROLE_B, ROLE_C, ROLES } role;

/* The largest extent of a tile. */
typedef struct {
  int64_t m, n, k, batch;
} blocks;

/* Equal slots of device memory, which are reused in turn. */
typedef struct {
  int64_t slots, slot_bytes;
} pool_size;

typedef struct {
  blas_op op;
  blocks block;
  int64_t tiles_m, tiles_n, tiles_k;
  int64_t band; /* rows of tiles that are swept together, or 0 to grow a square from the corner */
  pool_size pools[ROLES];
  role pool_of[ROLES];
  int share, shares; /* which of some independent parts to yield; 0 shares for the whole op */
} plan;

typedef struct {
  blas_op op;     /* never OP_RANK2. A shaped c may have any factors, as in gemmt */
  int64_t output; /* the number of outputs before this one */
  int64_t chain;  /* a step uses the results of no steps but earlier ones of its chain */
  bool last;      /* of the steps of that output */
} step;

/* A position in a plan. Zero is the start. */
typedef struct {
  int64_t member, band_start;
  int64_t rows, cols; /* the tiles of this band that are done or begun */
  int64_t along;      /* how much of the newest row or column is begun */
  bool in_row;
  int64_t i, j, term, terms, outputs;
} plan_cursor;

enum { PLAN_MOST_SHARES = 16 };

/* How many outputs of each share of a plan have reached the caller's memory. The rest is untouched.
 * The plan has no shares if nothing was begun. */
typedef struct {
  plan plan;
  int64_t committed[PLAN_MOST_SHARES];
} plan_progress;

/* The part of an op that the device does. With a real beta, c need not go up: the host adds beta c
 * to each tile of the product as it arrives. */
static inline blas_op plan_device_part(blas_op o) {
  o.beta = o.kind == OP_SOLVE || cimag(o.beta) != 0 ? o.beta : 0;
  return o;
}

/* Plans with given blocks, which are made square where a shape needs it. Sizes no pools. */
plan plan_with_blocks(const blas_op *o, blocks block);

/* The most shares that the plan can be cut into. */
int64_t plan_most_shares(const plan *p);

/* Yields the next step, or false at the end. */
bool plan_next(const plan *p, plan_cursor *at, step *out);
