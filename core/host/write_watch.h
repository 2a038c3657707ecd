/* Has the kernel say whether pages have been written since they were armed. This is userfaultfd's
 * asynchronous write protection, read with PAGEMAP_SCAN: it needs Linux 6.7, but no privilege, no
 * signal and no thread. One thread at a time may call. */
#pragma once

#include <stdint.h>

typedef struct {
  uintptr_t begin, end;
} address_range;

static inline bool range_is_empty(address_range r) { return r.begin >= r.end; }
static inline address_range range_common(address_range a, address_range b) {
  return (address_range){a.begin > b.begin ? a.begin : b.begin, a.end < b.end ? a.end : b.end};
}
static inline bool range_contains(address_range outer, address_range inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

/* Why a range, which may be empty, cannot be watched as things are, or nullptr. Any thread may ask,
 * in a shelter. */
const char *watch_obstacle(address_range r);

/* Arms whole pages, and returns nullptr, or why it cannot. Arming forgets earlier writes, so
 * `on_written` first hears of every range that other watches can no longer trust. For use in a
 * shelter. */
const char *watch_arm(address_range pages, void (*on_written)(address_range));

/* Whether all of these pages are armed and unwritten. Holes in the address space pass too. */
bool watch_is_clean(address_range pages);

/* Lets the pages be written at full speed again. They then count as written. */
void watch_disarm(address_range pages);

/* Ends all watches, and leaves the program's mappings as they were. Also for a forked child, whose
 * descriptors stand for its parent's pages. */
void watch_close(void);
