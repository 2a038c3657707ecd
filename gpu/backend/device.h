/* A GPU, and one client's streams on it. */
#pragma once

#include "gpu/backend/vendor.h"
#include "gpu/queue/command.h"
#include "gpu/queue/status.h"

#include <pthread.h>

/* A physical GPU, whose context all threads share. */
typedef struct {
  const vendor *vendor;
  void *context;
  char name[96], architecture[ARCHITECTURE_NAME];
  int is_integrated;
  pthread_mutex_t loading;
  void *_Atomic kernels[KERNEL_COUNT][PRECISIONS];
} card;

/* A handle of the vendor's BLAS. */
typedef struct {
  void *handle;
  bool is_ready;
} blas_context;

/* The handles are made on first need. */
typedef struct {
  void *handle;
  blas_context blas; /* one for each stream, as cuBLAS needs for results to repeat */
  void *events[STREAM_EVENTS];
  int64_t recorded, completed;
} stream;

typedef struct {
  char *base;
  int64_t bytes;
} buffer;

/* Serves one thread at a time, which has selected the card. Failures stick in `status`, and then
 * nothing more is queued. */
typedef struct device {
  card *card;
  const vendor *vendor;
  stream streams[STREAMS];
  bool has_blas;        /* whether the vendor's BLAS is used */
  bool prefers_builtin; /* where the built-in kernels are the better ones */
  blas_context solver;
  buffer workspace; /* the solver's, which no client can reach */
  struct {
    emulation wanted, configured, in_solver;
    blas_context blas;
    buffer workspace; /* which all streams use, in turn */
    void *last_use;   /* an event */
    bool has_been_used;
  } emulator;
  gpu_status status;
  int code;           /* the vendor's, for the first failure */
  const char *failed; /* what was being done */
  struct device *next_spare;
} device;

/* Records the first failure. Returns whether the device has none. */
bool device_fail(device *d, gpu_status status, int code, const char *what);
bool device_check(device *d, int code, const char *what);
#define DEVICE_CALL(d, call, ...) device_check(d, (d)->vendor->calls->call(__VA_ARGS__), #call)

/* Makes the card's context, and reports to a device that is used for nothing else. */
bool card_open(card *c, const vendor *v, int ordinal, device *report);
bool device_select(device *d);

/* A stream's handle, or nullptr after a failure. */
void *device_stream(device *d, stream_role role);

/* Records the stream's next event. Fewer than STREAM_EVENTS of them are outstanding. */
void device_record(device *d, stream_role role);
/* Asks about the oldest event that is outstanding. Returns whether it has completed. */
bool device_poll(device *d, stream_role role);
/* Makes later work on `waiter` wait for an event of `role`. */
void device_await(device *d, stream_role waiter, stream_role role, int64_t event);

/* Waits for all queued work, after a failure too. False if the device no longer answers. */
bool device_synchronize(device *d);

/* Frees a buffer once the device is done with it, after a failure too. */
void device_free(device *d, buffer *b);
