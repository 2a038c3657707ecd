/* How Fortran passes arguments: all by reference, a flag as a letter in either case, and each
 * flag's length hidden after the rest. C callers omit those lengths, so they are passed on and
 * never used. */
#pragma once

#include <stdint.h>
#include <string.h>

/* An element of an integer array. */
static inline int64_t fortran_integer(const void *array, int64_t index, bool is_64) {
  return is_64 ? ((const int64_t *)array)[index] : ((const int32_t *)array)[index];
}

static inline void fortran_store(void *array, int64_t index, bool is_64, int64_t value) {
  if (is_64)
    ((int64_t *)array)[index] = value;
  else
    ((int32_t *)array)[index] = (int32_t)value;
}

/* The index of a letter among upper-case `choices`, or -1. */
static inline int fortran_flag(char letter, const char *choices) {
  const char *found =
      letter > ' ' ? strchr(choices, letter >= 'a' ? letter & ~0x20 : letter) : nullptr;
  return found ? (int)(found - choices) : -1;
}
