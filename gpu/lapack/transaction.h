/* Whole matrices on one device, for a task that is committed entirely or not at all.
 *
 * Results are too large to hold in pinned memory until all have arrived. So each input that will be
 * overwritten is copied aside while the GPU computes, and put back if the download fails.
 * After any failure, all of these do nothing. */
#pragma once

#include "gpu/memory/staging.h"

enum { RESIDENT_MATRICES = 4 };

typedef struct {
  job job;
  packed_tile packed_tile;
  char *copy;
} backup;

typedef struct {
  packed_tile packed_tile;
  char *address;
  int64_t event;
} result;

typedef struct {
  device *device;
  staging *staging;
  precision precision;
  max_abs max_abs;
  int64_t used; /* bytes of the arena. With no device, matrices are only counted */
  backup backups[RESIDENT_MATRICES];
  result results[RESIDENT_MATRICES];
  int backup_count, result_count;
} resident;

/* Device memory for a matrix with the dimensions, shape and element size of `like`. */
view resident_place(resident *r, view like);

/* Uploads a matrix for the compute stream. Data that is not finite, or so large or small that a
 * square could leave the range, makes the task unsuited. A lower trapezoid that goes to a full
 * matrix has zeros above it. */
void resident_upload(resident *r, const view *to, const view *host);

/* Starts copying an input aside. */
void resident_back_up(resident *r, const view *host);

/* Moves `count` runs of `width` bytes, `pitch` apart on the device and packed on the host, and
 * waits. */
void resident_read(resident *r, void *host, char *address, int64_t pitch, int64_t width,
                   int64_t count);
void resident_write(resident *r, const void *host, char *address, int64_t pitch, int64_t width,
                    int64_t count);

/* Notes that work queued so far leaves a result at `address`, for `batch` host matrices. */
void resident_result(resident *r, const view *host, int64_t batch, char *address);

/* Downloads the results. On a failure, here or earlier, the inputs are as they were. */
void resident_commit(resident *r);
