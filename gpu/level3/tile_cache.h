/* Which host tile is where on the device, during one call. Each pool has so many slots, which are
 * reused in turn. */
#pragma once

#include "core/ops/plan.h"
#include "gpu/memory/operands.h"

typedef struct slot {
  view tile; /* what it holds, if `listed` */
  int64_t batch;
  operand operand;
  int64_t last_step; /* the number of steps up to and including the last that uses it */
  bool listed, held; /* found by tile_cache_find; never chosen by tile_cache_vacancy */
  struct slot *next_listed;
} slot;

typedef struct {
  slot **buckets;
  int64_t bucket_count;
  struct {
    slot *first;
    int64_t count, turn;
  } pools[ROLES];
} tile_cache;

/* Its tables lie in the channel's scratch memory. False if there is none. */
bool tile_cache_begin(tile_cache *t, const plan *p, channel *c);

slot *tile_cache_find(const tile_cache *t, const view *tile, int64_t batch);

/* The slot of a pool that is next in turn, passing over any that are held. */
slot *tile_cache_vacancy(tile_cache *t, role pool);

/* Gives that slot to a tile. Its operand is the caller's to replace. */
void tile_cache_assign(tile_cache *t, role pool, const view *tile, int64_t batch, bool listed);
