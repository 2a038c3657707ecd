/* Moves tiles between pageable host memory and a device, through two rings of pinned memory.
 *
 * Workers pack and unpack in small pieces. The one thread that calls staging_advance queues large
 * copies as they become ready, so the driver sees few calls. */
#pragma once

#include "core/host/thread_pool.h"
#include "gpu/client/channel.h"
#include "gpu/memory/pack.h"

enum { STAGING_QUEUE = STREAM_EVENTS };

/* A range of a packed tile, on its way through a ring. */
typedef struct {
  job job;
  packed_tile layout;
  char *device, *staged;
  int64_t begin, end, piece;
  int64_t ring_end; /* the ring's position once this is freed */
} staged_chunk;

/* Chunks pass each stage in order, so a count stands for each stage. Each has one event. */
typedef struct {
  char *base;
  int64_t bytes, head, tail;
  staged_chunk chunks[STAGING_QUEUE];
  int64_t begun, crossing, finished;
  int64_t first_event; /* that of the stream before the first chunk */
} ring;

typedef struct {
  channel *channel;
  int64_t chunk_bytes;
  struct {
    packed_tile layout;
    char *device;
  } waiting[STAGING_QUEUE];
  int64_t asked, cut, cut_bytes; /* tiles asked for, tiles cut into chunks, and part of the next */
  int64_t chunks_asked;
  ring up, down;
  int64_t link_bytes;
} staging;

/* Pins what a call needs that reads and writes so many bytes, in packed tiles of at most
 * `largest_out`, or in parts if that is 0. The channel's status shows a failure. */
void staging_begin(staging *s, channel *c, double bytes_in, double bytes_out, int64_t largest_out);

/* The largest output tile that so much pinned memory leaves room for. */
int64_t staging_largest_tile(int64_t most_pinned);

static inline bool staging_can_upload(const staging *s) {
  return s->asked - s->cut < STAGING_QUEUE;
}

/* Asks for an upload. Returns the event of STREAM_UP, not recorded yet, that will complete it. */
int64_t staging_upload(staging *s, const packed_tile *layout, char *address);

/* The size of the even parts in which a large tile is best moved. */
int64_t staging_part(const staging *s, const packed_tile *layout);

/* Queues a download of [begin, end) for when an event of a compute stream has completed. False if
 * there is no room yet. The caller's memory is not touched until all of that has arrived. */
bool staging_download(staging *s, const packed_tile *layout, char *address, int64_t begin,
                      int64_t end, stream_role after, int64_t event);

static inline int64_t staging_arrived(const staging *s) { return s->down.crossing; }
static inline int64_t staging_committed(const staging *s) { return s->down.finished; }

/* Does what can be done now. Returns whether that was anything. */
bool staging_advance(staging *s);

/* For when it was nothing: copies a piece, or waits a little for the workers or the server. */
void staging_idle(staging *s, bool is_one_of_many);

/* Waits for the workers, so that each download is committed whole or not at all. */
void staging_end(staging *s);
