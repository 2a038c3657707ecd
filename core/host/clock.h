/* The monotonic clock. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline double clock_seconds(void) { return (double)clock_nanoseconds() * 1e-9; }

static inline struct timespec clock_after(int seconds) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  time.tv_sec += seconds;
  return time;
}

/* May end early, at a signal. */
static inline void clock_sleep(int64_t nanoseconds) {
  nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, nullptr);
}

/* Orders times in seconds, for qsort. */
static inline int clock_shorter_first(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}
