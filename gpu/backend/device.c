#include "gpu/backend/device.h"

bool device_fail(device *d, gpu_status status, int code, const char *what) {
  if (status != GPU_OK && d->status == GPU_OK) {
    d->status = status;
    d->code = code;
    d->failed = what;
  }
  return d->status == GPU_OK;
}

bool device_check(device *d, int code, const char *what) {
  const gpu_status failure = code == RUNTIME_OUT_OF_MEMORY ? GPU_NO_MEMORY : GPU_FAULT;
  return device_fail(d, code ? failure : GPU_OK, code, what);
}

bool device_enter(device *d) {
  const int code = d->vendor->enter(d->context, &d->previous_device);
  if (code)
    return device_check(d, code, "enter");
  /* Otherwise our allocations and queries would break a graph that another thread is capturing. */
  d->previous_capture = RUNTIME_CAPTURE_RELAXED;
  d->vendor->calls->capture_mode(&d->previous_capture);
  return true;
}

void device_leave(device *d) {
  d->vendor->calls->capture_mode(&d->previous_capture);
  d->vendor->leave(d->previous_device);
}

bool device_open(device *d, const vendor *v, int ordinal) {
  *d = (device){.vendor = v};
  int id;
  if (!DEVICE_CALL(d, device_get, &id, ordinal) ||
      !DEVICE_CALL(d, device_name, d->name, sizeof d->name, id) ||
      !device_check(d, v->attach(ordinal, id, &d->context, d->architecture), "attach") ||
      !device_enter(d))
    return false;
  for (stream *s = d->streams; s < d->streams + STREAMS; s++) {
    bool made = DEVICE_CALL(d, stream_create, &s->handle, RUNTIME_STREAM_NON_BLOCKING);
    for (int i = 0; made && i < STREAM_EVENTS; i++)
      made = DEVICE_CALL(d, event_create, &s->events[i], RUNTIME_EVENT_NO_TIMING);
  }
  device_leave(d);
  return d->status == GPU_OK;
}

bool device_synchronize(device *d) {
  bool answers = true;
  for (stream *s = d->streams; s < d->streams + STREAMS; s++) {
    answers &= !d->vendor->calls->stream_finish(s->handle);
    s->completed = s->recorded;
  }
  return answers;
}

int64_t device_available(device *d) {
  size_t unused = 0, total;
  DEVICE_CALL(d, memory_info, &unused, &total);
  return (int64_t)unused + d->arena.bytes + d->workspace.bytes;
}

static void release(device *d, buffer *b) {
  if (b->base && d->status == GPU_OK && DEVICE_CALL(d, release, b->base))
    *b = (buffer){0};
}

void device_release(device *d) {
  release(d, &d->workspace);
  release(d, &d->arena);
}

/* Growing by a factor keeps a series of ever larger calls from allocating each time. */
static int64_t grown(const buffer *b, int64_t bytes, int64_t most) {
  return max64(bytes, min64(2 * b->bytes, most));
}

bool device_reserve(device *d, buffer *b, int64_t bytes, int64_t most) {
  if (bytes <= b->bytes)
    return true;
  buffer larger = {.bytes = grown(b, bytes, min64(most, bytes + bytes / 4))};
  release(d, &d->workspace); /* the two share one budget, and a workspace is reserved last */
  release(d, b);
  if (d->status == GPU_OK && DEVICE_CALL(d, allocate, &larger.base, (size_t)larger.bytes))
    *b = larger;
  return d->status == GPU_OK;
}

bool device_pin(device *d, buffer *pinned, int64_t bytes, int64_t most) {
  if (bytes <= pinned->bytes || d->status != GPU_OK)
    return d->status == GPU_OK;
  buffer larger = {.bytes = grown(pinned, bytes, most)};
  if (pinned->base && !DEVICE_CALL(d, unpin, pinned->base))
    return false;
  *pinned = (buffer){0};
  if (DEVICE_CALL(d, pin, &larger.base, (size_t)larger.bytes, 0))
    *pinned = larger;
  return d->status == GPU_OK;
}

bool device_completed(device *d, stream_role role, int64_t event) {
  stream *s = &d->streams[role];
  if (event > s->completed && event <= s->recorded && d->status == GPU_OK) {
    const int code = d->vendor->calls->event_query(s->events[event % STREAM_EVENTS]);
    if (code != RUNTIME_NOT_READY && device_check(d, code, "event_query"))
      s->completed = event;
  }
  return event <= s->completed;
}

int64_t device_record(device *d, stream_role role) {
  stream *s = &d->streams[role];
  s->recorded++;
  DEVICE_CALL(d, event_record, s->events[s->recorded % STREAM_EVENTS], s->handle);
  return s->recorded;
}

void device_await(device *d, stream_role waiter, stream_role role, int64_t event) {
  const stream *s = &d->streams[role];
  if (event > s->completed)
    DEVICE_CALL(d, stream_wait, d->streams[waiter].handle, s->events[event % STREAM_EVENTS], 0);
}
