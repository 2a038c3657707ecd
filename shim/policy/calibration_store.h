/* Measurements kept between runs, under the XDG cache folder: one small file for each, named by its
 * key. A file that is missing, damaged or cannot be written only means measuring again. */
#pragma once

#include <stdint.h>

/* A key is a hash that starts from this, which depends on this machine's processor and our version.
 */
uint64_t store_key_start(void);

/* Values are positive. 0 means none. The caller serialises these. */
double store_read(uint64_t key);

/* Stores a value unless another process has just done so, and returns the one that stands. */
double store_offer(uint64_t key, double value);

void store_replace(uint64_t key, double value);

/* For a value that this process is to use, but no other. */
void store_keep_privately(uint64_t key, double value);

/* Processes take turns to measure, so as not to measure each other. Start from {.folder = -1}. */
typedef struct {
  int folder;
  bool is_taken; /* by another process */
} store_turn;

void store_take_turn(store_turn *turn);
void store_end_turn(store_turn *turn);

/* Removes our files. False, with errno set, if one stays. */
bool store_clear(void);
