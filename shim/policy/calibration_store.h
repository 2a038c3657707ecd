/* Measurements kept between runs, under the XDG cache folder: one small file for each, named by its
 * key. A file that is missing, damaged or cannot be written only means measuring again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A key's hash. It also depends on this machine's processor and on our version. */
__attribute__((format(printf, 1, 2))) uint64_t store_key(const char *format, ...);

/* Values are positive. 0 means none. The caller serialises these. */
double store_read(uint64_t key);

/* Stores a value unless another process has just done so, and returns the one that stands. */
double store_offer(uint64_t key, double value);

void store_replace(uint64_t key, double value);

/* Removes our files. False, with errno set, if one stays. */
bool store_clear(void);
