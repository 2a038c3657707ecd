/* Which host tile is where on the device, during one call. */
#pragma once

#include "core/ops/plan.h"
#include "gpu/memory/pack.h"

typedef struct slot {
  view tile; /* what it holds, if `listed` */
  int64_t batch;
  image image;
  char *address;
  int64_t last_step; /* the number of steps up to and including the last that uses it */
  bool listed, held; /* found by tiles_find; never chosen by tiles_vacancy */
  struct slot *next_listed;
} slot;

typedef struct {
  slot *slots, **buckets;
  int64_t bucket_count;
  struct {
    slot *first;
    int64_t count, turn;
  } pools[ROLES];
} tiles;

bool tiles_begin(tiles *t, const plan *p, char *arena);
void tiles_end(tiles *t);

slot *tiles_find(const tiles *t, const view *tile, int64_t batch);

/* The slot of a pool that is next in turn, passing over any that are held. */
slot *tiles_vacancy(tiles *t, role pool);

/* Gives that slot to a tile. */
void tiles_assign(tiles *t, role pool, const view *tile, int64_t batch, bool listed);
