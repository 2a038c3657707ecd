/* The allocator of device memory. It is pure: it only keeps account of addresses.
 *
 * It hands out the lowest hole that fits, and joins holes that adjoin. */
#pragma once

#include "core/host/intmath.h"

enum { HEAP_ALIGNMENT = 256, HEAP_HOLES = 256 };

typedef struct {
  char *address;
  int64_t bytes;
} extent;

/* Empty when `count` is 0. */
typedef struct {
  int count;
  extent holes[HEAP_HOLES]; /* by address */
} heap;

/* nullptr if no hole is large enough. */
char *heap_allocate(heap *h, int64_t bytes);

/* Gives the heap memory, new or allocated from it. With too many holes it is left unused. */
void heap_free(heap *h, char *address, int64_t bytes);

int64_t heap_largest_hole(const heap *h);

/* Takes a buffer out of the heap, if none of it is in use. */
bool heap_remove(heap *h, char *address, int64_t bytes);
