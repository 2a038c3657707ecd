/* Sleeping until a word of this process changes. */
#pragma once

#include "core/host/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FUTEX_ANYONE FUTEX_BITSET_MATCH_ANY

/* Sleeps while the word holds `value`, until a wake-up for one of `bits`. It may also return for no
 * reason. Returns false if the time ran out. */
static inline bool futex_wait(_Atomic uint32_t *word, uint32_t value, uint32_t bits, int seconds) {
  const struct timespec deadline = clock_after(seconds);
  return !syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, &deadline, nullptr, bits) ||
         errno != ETIMEDOUT;
}

static inline void futex_wake(_Atomic uint32_t *word, uint32_t bits) {
  syscall(SYS_futex, word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr, bits);
}
