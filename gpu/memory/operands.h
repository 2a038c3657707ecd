/* Host matrices on a device. Level 3 and LAPACK both get their operands here: `acquire` gives one
 * device memory and, if it is read, its contents; `commit` sends a result back; `release` frees it.
 * Whatever is still acquired when the call ends is released then.
 *
 * An input that is only borrowed is not uploaded if it lies in a resident matrix. */
#pragma once

#include "gpu/client/call.h"
#include "gpu/memory/heap.h"
#include "gpu/memory/staging.h"

/* An input of this call, and the copy that it lies in. */
typedef struct {
  struct known_matrix *source; /* or nullptr */
  const view *host;
  char *address;
  bool is_reused; /* whether an earlier call made the copy */
} resident;

/* One call's memory on one device. */
typedef struct {
  channel *channel;
  heap heap;
  staging staging;
  number_range range;
  resident residents[CALL_MATRICES];
} device_memory;

/* What is read may be written too, unless it is borrowed. An earlier result of this call that is
 * read again does not count among the call's inputs. */
typedef enum { ACCESS_WRITE, ACCESS_READ, ACCESS_READ_AGAIN, ACCESS_BORROW } operand_access;

typedef struct {
  packed_tile layout;
  char *address;
  int64_t bytes;     /* that it holds: none if it is borrowed */
  int64_t uploaded;  /* the event of STREAM_UP after which it can be read, or 0 */
  int64_t committed; /* bytes whose download has been queued */
} operand;

/* In the channel's scratch memory; nullptr if there is none. Before any operand is moved, its
 * staging must be begun. */
device_memory *memory_begin(channel *c, precision p);

/* Gives the server back the buffers that hold nothing. */
void memory_free_unused(device_memory *m);

/* Makes sure of one free extent of so many bytes, by asking the server if need be. */
bool memory_reserve(device_memory *m, int64_t bytes);

/* The operand takes at least `room` bytes. Reading needs staging_can_upload. False, with the
 * channel's status set, if there is no memory. A host view with no data only gives the dimensions.
 */
bool operand_acquire(device_memory *m, operand *o, const view *host, int64_t batch,
                     operand_access access, int64_t room);

/* `host`, or a view of the same storage, as it lies on the device. */
static inline view operand_view(const operand *o, const view *host) {
  return pack_view(&o->layout, host, o->address);
}

/* Queues the download of what an event of a compute stream leaves there: whole, or else in parts.
 * Returns false, and is to be called again, while the staging ring has no room. */
bool operand_commit(device_memory *m, operand *o, bool is_whole, stream_role after, int64_t event);

/* The memory may be reused at once, so later work must be ordered after that which uses it. */
void operand_release(device_memory *m, operand *o);
