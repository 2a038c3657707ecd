#include "gpu/memory/heap.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { UNITS = 400, BYTES = UNITS * HEAP_ALIGNMENT, HELD = 40 };
static alignas(HEAP_ALIGNMENT) char memory[BYTES];
static char is_taken[UNITS];

/* The first run of so many free units, by looking at each. */
static char *first_fit(int64_t units) {
  for (int64_t unit = 0, run = 0; unit < UNITS; unit++) {
    run = is_taken[unit] ? 0 : run + 1;
    if (run == units)
      return memory + (unit + 1 - units) * HEAP_ALIGNMENT;
  }
  return nullptr;
}

static void mark(extent e, char value) {
  if (e.address)
    memset(is_taken + (e.address - memory) / HEAP_ALIGNMENT, value,
           (size_t)ceil_div(e.bytes, HEAP_ALIGNMENT));
}

int main(void) {
  heap h = {};
  extent held[HELD] = {};
  int refusals = 0;
  CHECK(!heap_allocate(&h, 1));
  heap_free(&h, memory, BYTES);
  for (int turn = 0; turn < 20000; turn++) {
    extent *e = &held[between(0, HELD - 1)];
    if (e->address)
      heap_free(&h, e->address, e->bytes);
    mark(*e, 0);
    e->bytes = between(1, 22L * HEAP_ALIGNMENT);
    e->address = heap_allocate(&h, e->bytes);
    CHECK(e->address == first_fit(ceil_div(e->bytes, HEAP_ALIGNMENT)));
    CHECK(e->address || heap_largest_hole(&h) < e->bytes);
    refusals += !e->address;
    mark(*e, 1);
  }
  CHECK(refusals > 100 && !heap_remove(&h, memory, BYTES));
  for (const extent *e = held; e < held + HELD; e++)
    if (e->address)
      heap_free(&h, e->address, e->bytes);
  CHECK(heap_largest_hole(&h) == BYTES && heap_remove(&h, memory, BYTES) && !h.count);
}
