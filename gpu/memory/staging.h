/* Moves tiles between pageable host memory and a device, through two rings of pinned memory.
 *
 * The crew packs and unpacks in small pieces. The one thread that calls staging_advance queues
 * large copies as they become ready, so the driver sees few calls and no contention. */
#pragma once

#include "core/host/thread_pool.h"
#include "gpu/backend/device.h"
#include "gpu/memory/pack.h"

enum { STAGING_QUEUE = STREAM_EVENTS };

/* A range of an image, on its way through a ring. */
typedef struct {
  job job;
  packed_tile packed_tile;
  char *device, *staged;
  int64_t begin, end, piece;
  int64_t ring_end; /* the ring's position once this is freed */
} staged_chunk;

/* Parcels pass each stage in order, so a count stands for each stage. */
typedef struct {
  char *base;
  int64_t bytes, head, tail;
  staged_chunk chunks[STAGING_QUEUE];
  int64_t begun, crossing, finished;
  int64_t first_event; /* that of the stream before the first parcel */
} ring;

typedef struct {
  device *device;
  int64_t chunk;
  struct {
    packed_tile packed_tile;
    char *device;
  } waiting[STAGING_QUEUE];
  int64_t asked, cut, cut_bytes; /* tiles asked for, tiles cut into parcels, and part of the next */
  int64_t chunks_asked;
  ring up, down;
  int64_t bytes_up, bytes_down; /* that crossed the link */
} staging;

/* Pins what a call needs that reads and writes so many bytes, in images of at most `largest_out`,
 * or in parts if that is 0.
 * Never holds more than `most_pinned`. Enters the device itself, whose status shows a failure. */
void staging_begin(staging *s, device *d, double bytes_in, double bytes_out, int64_t largest_out,
                   int64_t most_pinned);

/* The largest output tile that `most_pinned` leaves room for. */
int64_t staging_largest_tile(int64_t most_pinned);

static inline bool staging_can_upload(const staging *s, int tiles) {
  return s->asked + tiles - s->cut <= STAGING_QUEUE;
}

/* Asks for an upload. Returns the mark of STREAM_UP, not made yet, at which it will be complete. */
int64_t staging_upload(staging *s, const packed_tile *im, char *address);

/* The size of the even parts in which a large image is best moved. */
int64_t staging_part(const staging *s, const packed_tile *im);

/* Queues a download of [begin, end) for when a compute stream has passed `mark`. False if there is
 * no room yet. The caller's memory is not touched until all of that has arrived. */
bool staging_download(staging *s, const packed_tile *im, char *address, int64_t begin, int64_t end,
                      stream_role after, int64_t event);

static inline int64_t staging_arrived(const staging *s) { return s->down.crossing; }
static inline int64_t staging_committed(const staging *s) { return s->down.finished; }

/* Does what can be done now. Returns whether that was anything. */
bool staging_advance(staging *s);

/* Waits for the crew, so that each download is committed whole or not at all. */
void staging_end(staging *s);
