#include "gpu/memory/heap.h"

#include <assert.h>
#include <string.h>

static void erase(heap *h, extent *hole) {
  h->count--;
  memmove(hole, hole + 1, (size_t)(h->holes + h->count - hole) * sizeof *hole);
}

char *heap_allocate(heap *h, int64_t bytes) {
  assert(bytes > 0);
  bytes = round_up(bytes, HEAP_ALIGNMENT);
  for (extent *hole = h->holes; hole < h->holes + h->count; hole++)
    if (hole->bytes >= bytes) {
      char *address = hole->address;
      *hole = (extent){address + bytes, hole->bytes - bytes};
      if (!hole->bytes)
        erase(h, hole);
      return address;
    }
  return nullptr;
}

void heap_free(heap *h, char *address, int64_t bytes) {
  bytes = round_up(bytes, HEAP_ALIGNMENT);
  extent *after = h->holes, *end = h->holes + h->count;
  while (after < end && after->address < address)
    after++;
  extent *before = after > h->holes ? after - 1 : nullptr;
  assert(!before || before->address + before->bytes <= address);
  assert(after == end || address + bytes <= after->address);
  const bool joins_after = after < end && address + bytes == after->address;
  if (before && before->address + before->bytes == address) {
    before->bytes += bytes + (joins_after ? after->bytes : 0);
    if (joins_after)
      erase(h, after);
  } else if (joins_after)
    *after = (extent){address, bytes + after->bytes};
  else if (h->count < HEAP_HOLES) {
    memmove(after + 1, after, (size_t)(end - after) * sizeof *after);
    *after = (extent){address, bytes};
    h->count++;
  }
}

int64_t heap_largest_hole(const heap *h) {
  int64_t largest = 0;
  for (const extent *hole = h->holes; hole < h->holes + h->count; hole++)
    largest = max64(largest, hole->bytes);
  return largest;
}

bool heap_remove(heap *h, char *address, int64_t bytes) {
  for (extent *hole = h->holes; hole < h->holes + h->count; hole++)
    if (hole->address == address && hole->bytes == bytes) {
      erase(h, hole);
      return true;
    }
  return false;
}
