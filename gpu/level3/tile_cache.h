/* Which host tile is where on the device, during one call. */
#pragma once

#include "core/ops/plan.h"
#include "gpu/memory/pack.h"

typedef struct slot {
  view tile; /* what it holds, if `listed` */
  int64_t batch;
  packed_tile packed_tile;
  char *address;
  int64_t last_step; /* the number of steps up to and including the last that uses it */
  bool listed, held; /* found by tile_cache_find; never chosen by tile_cache_vacancy */
  struct slot *next_listed;
} slot;

typedef struct {
  slot *slots, **buckets;
  int64_t bucket_count;
  struct {
    slot *first;
    int64_t count, turn;
  } pools[ROLES];
} tile_cache;

bool tile_cache_begin(tile_cache *t, const plan *p, char *arena);
void tile_cache_end(tile_cache *t);

slot *tile_cache_find(const tile_cache *t, const view *tile, int64_t batch);

/* The slot of a pool that is next in turn, passing over any that are held. */
slot *tile_cache_vacancy(tile_cache *t, role pool);

/* Gives that slot to a tile. */
void tile_cache_assign(tile_cache *t, role pool, const view *tile, int64_t batch, bool listed);
