/* What a client and the server say to each other.
 *
 * A channel is one connection, and carries one call at a time to one device. It begins with a
 * `hello` and a `welcome` on a Unix socket. After that, commands go through a mailbox in shared
 * memory. Each side spins on it for a while, then sets its `sleeps` flag and waits on the socket,
 * where the other side sends a byte to wake it. A socket that closes ends the channel. */
#pragma once

#include "gpu/queue/command.h"
#include "gpu/queue/status.h"

#include <stdatomic.h>

/* The server's limits. Past them, a client is refused at once. */
enum { SERVER_MOST_CHANNELS = 256, MAILBOX_COMMANDS = 512 };
#define SERVER_MOST_PINNED GIB(2)
#define CHANNEL_MOST_PINNED MIB(136)
/* What the server pins ahead for the next client, since pinning takes 0.4 ms a MiB. */
#define SPARE_STAGING MIB(64)

enum { SERVER_LISTENER = 3 }; /* the descriptor that a server is started with */
enum { GPU_MOST_DEVICES = 16, PROTOCOL_TEXT = 512, STATUS_TEXT = 8192 };
enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_HIP };
enum { KERNELS_AUTO, KERNELS_VENDOR, KERNELS_BUILTIN };

/* One client's settings. */
typedef struct {
  int backend, kernels;
  int devices[GPU_MOST_DEVICES], device_count; /* a count of -1 asks for all, and 0 for one */
  int local_rank, local_ranks;                 /* among the MPI ranks of this machine */
  int64_t memory_cap;                          /* on each device, or 0 */
  int64_t linger;                              /* nanoseconds */
} gpu_settings;

/* The first two mean the same to a server of any build. */
typedef enum {
  HELLO_STATUS, /* the reply is text */
  HELLO_STOP,
  HELLO_OPEN,
  HELLO_WARM /* starts the device, and expects no reply */
} hello_kind;

typedef struct {
  uint32_t kind;
  int32_t index; /* among the devices that the settings choose */
  uint64_t build;
  gpu_settings settings;
} hello;

/* With GPU_OK it carries two descriptors: the mailbox, and the device's board. */
typedef struct {
  int32_t status;
  int32_t devices; /* that the settings choose */
  int32_t seat;    /* this channel's place on the board */
  bool is_final;   /* whether a failure would be the same another time */
  bool has_blas;   /* whether the vendor's BLAS is used */
  char description[PROTOCOL_TEXT], problem[PROTOCOL_TEXT];
} welcome;

/* The server takes an idle channel's device memory back, and may then close it. Whoever changes
 * `lease` first wins. */
typedef enum { LEASE_IDLE, LEASE_BUSY, LEASE_RECLAIMED, LEASE_CLOSED } lease_state;

typedef struct {
  /* The client's part */
  alignas(64) _Atomic uint64_t posted;
  alignas(64) _Atomic uint32_t lease, client_sleeps;
  _Atomic uint32_t may_spin; /* whether there are cores to spare for this call */
  _Atomic int32_t client_core;
  _Atomic uint64_t wake_at; /* a sleeping client also wants to hear when so many are consumed */
  /* The server's part */
  alignas(64) _Atomic uint64_t consumed;
  alignas(64) _Atomic int64_t completed[STREAMS];
  _Atomic uint32_t status; /* the first failure since COMMAND_RECOVER */
  alignas(64) _Atomic uint32_t server_sleeps;
  _Atomic int32_t server_core;
  _Atomic int64_t reply;
  _Atomic int64_t
      share; /* of device memory. A client that holds more gives it back between calls */
  char problem[PROTOCOL_TEXT]; /* written before `status` */
  alignas(64) command commands[MAILBOX_COMMANDS];
} mailbox;

/* The queue of one device, as all its clients see it: for each channel that is in a call, the
 * microseconds of the device's time that the call expects to take. It only informs decisions. */
typedef struct {
  _Atomic uint32_t booked[SERVER_MOST_CHANNELS];
  _Atomic int64_t crowded_at; /* when a call last found another there, by the monotonic clock */
} board;
