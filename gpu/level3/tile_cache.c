#include "gpu/level3/tile_cache.h"

#include <string.h>

bool tile_cache_begin(tile_cache *t, const plan *p, channel *c) {
  int64_t count = 0;
  for (role r = 0; r < ROLES; r++)
    count += p->pools[r].slots;
  const int64_t bytes = count * (int64_t)(sizeof(slot) + sizeof(slot *));
  slot *slots = channel_scratch(c, bytes);
  if (!slots)
    return false;
  memset(slots, 0, (size_t)bytes);
  *t = (tile_cache){.buckets = (slot **)(slots + count), .bucket_count = count};
  for (role r = 0; r < ROLES; slots += p->pools[r++].slots) {
    t->pools[r].first = slots;
    t->pools[r].count = p->pools[r].slots;
  }
  return true;
}

static slot **bucket(const tile_cache *t, const view *tile) {
  const uint64_t key = (uintptr_t)tile->data + (uintptr_t)tile->list + (uint64_t)tile->offset;
  return &t->buckets[(key * 0x9e3779b97f4a7c15U >> 32) % (uint64_t)t->bucket_count];
}

static int64_t matrices(const view *tile, int64_t batch) {
  return view_is_shared(tile) ? 1 : batch;
}

slot *tile_cache_find(const tile_cache *t, const view *tile, int64_t batch) {
  slot *s = *bucket(t, tile);
  while (s && !(view_same_storage(&s->tile, tile) && s->tile.shape == tile->shape &&
                s->batch == matrices(tile, batch)))
    s = s->next_listed;
  return s;
}

slot *tile_cache_vacancy(tile_cache *t, role pool) {
  while (t->pools[pool].first[t->pools[pool].turn % t->pools[pool].count].held)
    t->pools[pool].turn++;
  return &t->pools[pool].first[t->pools[pool].turn % t->pools[pool].count];
}

void tile_cache_assign(tile_cache *t, role pool, const view *tile, int64_t batch, bool listed) {
  slot *s = tile_cache_vacancy(t, pool);
  t->pools[pool].turn++;
  if (s->listed) {
    slot **link = bucket(t, &s->tile);
    while (*link != s)
      link = &(*link)->next_listed;
    *link = s->next_listed;
  }
  s->tile = *tile;
  s->batch = matrices(tile, batch);
  s->listed = listed;
  if (listed) {
    s->next_listed = *bucket(t, tile);
    *bucket(t, tile) = s;
  }
}
