/* One GPU: its streams, events and pooled memory. A device serves one thread at a time, between
 * device_enter and device_leave. Failures stick in `status`, so that a pipeline checks in one
 * place. */
#pragma once

#include "core/ops/blas_op.h"
#include "gpu/backend/vendor.h"
#include "gpu/queue/status.h"

/* Small kernels leave most of a GPU idle, so independent tiles go to several compute streams. */
enum { COMPUTE_STREAMS = 4 };
typedef enum { STREAM_COMPUTE, STREAM_UP = COMPUTE_STREAMS, STREAM_DOWN, STREAMS } stream_role;

enum { STREAM_EVENTS = 64 };

/* A stream with numbered marks. Mark n is passed when all that was queued before it is complete. */
typedef struct {
  void *handle;
  void *blas; /* a handle each, as cuBLAS needs for results to repeat. Made on first need */
  bool blas_is_ready;
  void *events[STREAM_EVENTS];
  int64_t recorded, completed;
} stream;

/* Memory that is kept from call to call, and replaced when a call needs more. */
typedef struct {
  char *base;
  int64_t bytes;
} buffer;

typedef struct {
  const vendor *vendor;
  void *context;
  char name[96], architecture[ARCHITECTURE_NAME];
  stream streams[STREAMS];
  buffer arena, workspace, pinned_up, pinned_down;
  bool has_blas; /* whether the vendor's BLAS is used */
  void *modules[PRECISIONS], *kernels[PRECISIONS][OP_SOLVE + 1];
  void *solver, *solver_parameters;
  bool prefers_builtin; /* where the built-in kernels are the better ones */
  gpu_status status;
  int code;           /* the vendor's, for the first failure */
  const char *failed; /* what was being done */
  int previous_device, previous_capture;
} device;

/* Records the first failure. Returns whether the device has none. */
bool device_fail(device *d, gpu_status status, int code, const char *what);
bool device_check(device *d, int code, const char *what);

#define DEVICE_CALL(d, call, ...) device_check(d, (d)->vendor->calls->call(__VA_ARGS__), #call)

bool device_open(device *d, const vendor *v, int ordinal);
bool device_enter(device *d);
void device_leave(device *d);

/* Waits for all queued work, after a failure too. False if the device no longer answers. */
bool device_synchronize(device *d);

/* Free device memory, counting what we hold. */
int64_t device_available(device *d);

/* Each makes its buffer hold at least `bytes`, and grows it ahead of need up to `most`. */
bool device_reserve(device *d, buffer *b, int64_t bytes, int64_t most);
bool device_pin(device *d, buffer *pinned, int64_t bytes, int64_t most);

/* Frees the arena and the workspace. */
void device_release(device *d);

/* The caller keeps at most STREAM_EVENTS marks of a stream outstanding. */
int64_t device_record(device *d, stream_role s);
bool device_completed(device *d, stream_role s, int64_t event);

/* Makes later work on `waiter` wait for a mark of `s`. */
void device_await(device *d, stream_role waiter, stream_role s, int64_t event);
