/* The client's end of a channel: a queue of commands for one device, with events. It serves one
 * thread at a time. Failures stick in `status`, and then commands are dropped, so that a pipeline
 * need only check in one place. */
#pragma once

#include "core/host/lock.h"
#include "gpu/queue/protocol.h"

#include <sys/types.h>

enum { CHANNEL_MAPPINGS = 32 };

typedef struct {
  char *base;
  int64_t bytes;
} mapping;

typedef struct {
  board *_Atomic board;
  _Atomic ino_t inode;
} board_mapping;

typedef struct {
  lock lock;
  _Atomic ino_t inode; /* of the socket, or 0: the program may close a descriptor and reuse it */
  int socket;
  pid_t server;
  mailbox *mailbox; /* nullptr unless the channel is open */
  mapping staging;
  int64_t buffers[CHANNEL_BUFFERS];             /* their sizes */
  struct known_matrix *owners[CHANNEL_BUFFERS]; /* of those that hold a matrix between calls */
  int buffer_count;                             /* from which on none has been used */
  bool keeps_matrices;
  int seat;
  bool has_blas;
  bool emulates; /* whether the server was last asked to, and agreed */

  uint64_t posted, consumed;
  int64_t recorded[STREAMS];
  gpu_status status;
  command unsent; /* where a command is written after a failure */

  /* For one call: */
  int64_t most_pinned;
  int64_t patience; /* nanoseconds for which the server may show no progress */
  bool is_crowded;  /* whether other calls have lately been on the device */
  struct {
    int64_t events, consumed, since, napped;
  } progress;
  mapping scratch[CHANNEL_MAPPINGS]; /* the first is kept between calls */
  int64_t scratch_used;
} channel;

/* Connects, and waits for the server to open the device. It maps the device's board too. */
void channel_open(channel *c, const gpu_settings *settings, int index, welcome *w,
                  board_mapping *queue);
/* Also for a channel in any state that a call was abandoned in. The server frees what it held. */
void channel_close(channel *c);
/* For a forked child, which has the socket but none of the shared memory. */
void channel_forget(channel *c);

/* Bracket a call. The first returns false if the channel has been closed meanwhile. */
bool channel_begin(channel *c);
void channel_end(channel *c);

/* Records the first failure. Returns whether the channel has none, counting the server's. */
bool channel_require(channel *c, bool holds, gpu_status otherwise);
bool channel_is_ok(channel *c);

/* The next command, to be filled in and then posted. */
command *channel_next(channel *c, command_kind kind, stream_role stream);
void channel_post(channel *c);
/* Posts it, and waits for its reply, which is 0 after a failure. */
int64_t channel_ask(channel *c);

void channel_run_blas(channel *c, stream_role stream, const blas_op *o);

/* Has the call's products in double emulated, if the device can and has the memory. */
void channel_emulate(channel *c, emulation wanted);

/* Returns the new event's number. */
int64_t channel_record(channel *c, stream_role stream);
static inline bool channel_completed(const channel *c, stream_role stream, int64_t event) {
  return event <= c->mailbox->completed[stream];
}
/* Makes later work on `waiter` wait for an event of `stream`. */
void channel_await(channel *c, stream_role waiter, stream_role stream, int64_t event);

/* One turn of a loop that waits for an event. It spins at first, and then sleeps, but only briefly
 * if `is_one_of_many`. It notices a server that has died or hung. */
void channel_wait(channel *c, bool is_one_of_many);
/* Waits for all that has been queued on a stream. */
bool channel_finish(channel *c, stream_role stream);

/* Makes the staging memory at least so large. */
bool channel_pin(channel *c, int64_t bytes);

/* The device memory that the channel holds, and may hold. */
int64_t channel_held(const channel *c);
int64_t channel_budget(channel *c);
/* A new buffer's address, or nullptr. A lack of memory is no failure of the channel. */
char *channel_allocate(channel *c, int64_t bytes);
void channel_free(channel *c, int buffer);

/* Host memory that lasts until the call ends, however it ends; or nullptr, after GPU_NO_MEMORY. */
void *channel_scratch(channel *c, int64_t bytes);
