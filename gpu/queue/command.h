/* All work on a device, as values. A client writes these, and the server carries them out in order.
 *
 * A client's device address is not a pointer. It names one of that client's buffers and an offset
 * in it, so that views and their arithmetic work as they do on the host. */
#pragma once

#include "core/ops/blas_op.h"
#include "gpu/queue/kernel_interface.h"

enum { CHANNEL_BUFFERS = 512, BUFFER_OFFSET_BITS = 44 };

static inline char *buffer_address(int buffer) {
  return (char *)((uintptr_t)(buffer + 1) << BUFFER_OFFSET_BITS);
}

static inline int buffer_of(const char *address) {
  return (int)((uintptr_t)address >> BUFFER_OFFSET_BITS) - 1;
}

/* Small kernels leave most of a GPU idle, so independent tiles go to several compute streams. */
enum { COMPUTE_STREAMS = 4 };
typedef enum { STREAM_COMPUTE, STREAM_UP = COMPUTE_STREAMS, STREAM_DOWN, STREAMS } stream_role;

/* A stream's events are numbered from 1. Event n completes when all that was queued before it has.
 * At most this many of a stream are outstanding. */
enum { STREAM_EVENTS = 64 };

typedef enum {
  COMMAND_ALLOCATE, /* a buffer */
  COMMAND_FREE,     /* the same, once the device is done with it */
  COMMAND_BUDGET,   /* replies with the device memory that this client may hold now */
  COMMAND_PIN,  /* replaces the staging memory, and sends its size and descriptor over the socket */
  COMMAND_COPY, /* between that and a buffer */
  COMMAND_RECORD, /* the stream's next event */
  COMMAND_AWAIT,  /* makes later work on the stream wait for an event */
  COMMAND_BLAS,   /* anything but OP_RANK2. A shaped c is computed as if it were full */
  COMMAND_KERNEL,
  COMMAND_FACTOR,
  COMMAND_EMULATE, /* sets how later commands compute in double, and gives an `emulation_reply` */
  COMMAND_RECOVER, /* waits for all work, and clears a failure. Until then others are skipped */
  COMMANDS
} command_kind;

/* Whether products in double precision are made from products of 8-bit integers. */
typedef enum { EMULATION_NEVER, EMULATION_WHERE_FASTER, EMULATION_ALWAYS } emulation;
typedef enum { EMULATION_REFUSED, EMULATION_GRANTED, EMULATION_NEEDS_ROOM } emulation_reply;

/* A thin product is bound by memory, and slicing its factors would only add to that. */
static inline bool emulation_suits(emulation wanted, const blas_op *o) {
  return wanted && precision_is_double(o->precision) && o->batch == 1 && !op_shaped_factor(o) &&
         (wanted == EMULATION_ALWAYS || min64(op_k(o), min64(op_m(o), op_n(o))) >= 128);
}

/* `height` runs of `width` bytes, `pitch` apart on both sides. */
typedef struct {
  char *device;
  int64_t staged, pitch, width, height;
  uint8_t is_upload;
} copy_command;

/* A built-in kernel outside level 3. Operands have types, and those after the last are empty. */
typedef struct {
  uint32_t kernel, precision;
  int32_t m, blocks, lanes, mode;
  int64_t batch;
  double complex alpha, beta;
  view operands[KERNEL_OPERANDS];
} kernel_command;

typedef enum {
  FACTOR_GETRF,
  FACTOR_POTRF,
  FACTOR_GEQRF,
  FACTOR_GEEV,
  FACTORISATIONS
} factorisation;

/* One of the vendor's factorisations, in place, for each member. With none, it only loads the
 * solver. The server adds the workspace to the client's account. */
typedef struct {
  uint32_t routine, precision;
  int64_t batch;
  view a, tau;   /* geev's eigenvalues go to tau: if a is real, as n real and n imaginary parts */
  view integers; /* receives info, and after it any pivots */
  view vectors;  /* geev's right eigenvectors, unless it is empty */
} factor_command;

typedef struct {
  uint32_t kind, stream;
  union {
    struct {
      int64_t buffer, bytes;
    } memory;
    struct {
      int64_t stream, event;
    } await;
    struct {
      int64_t least, most;
    } pin;
    uint32_t emulation;
    copy_command copy;
    blas_op blas;
    kernel_command kernel;
    factor_command factor;
  };
} command;

/* How much of a command of that kind is in use. Only so much is written and read. */
static inline size_t command_bytes(uint32_t kind) {
  return offsetof(command, copy) + (kind == COMMAND_KERNEL   ? sizeof(kernel_command)
                                    : kind == COMMAND_BLAS   ? sizeof(blas_op)
                                    : kind == COMMAND_FACTOR ? sizeof(factor_command)
                                                             : sizeof(copy_command));
}
