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

bool card_open(card *c, const vendor *v, int ordinal, device *report) {
  *c = (card){.vendor = v, .loading = PTHREAD_MUTEX_INITIALIZER};
  *report = (device){.card = c, .vendor = v};
  int id;
  return DEVICE_CALL(report, device_get, &id, ordinal) &&
         DEVICE_CALL(report, device_name, c->name, sizeof c->name, id) &&
         DEVICE_CALL(report, attribute, &c->is_integrated, v->integrated, id) &&
         device_check(report, v->attach(ordinal, id, &c->context, c->architecture), "attach");
}

bool device_select(device *d) {
  return device_check(d, d->vendor->select(d->card->context), "select");
}

void *device_stream(device *d, stream_role role) {
  stream *s = &d->streams[role];
  void *made;
  if (!s->handle && d->status == GPU_OK &&
      DEVICE_CALL(d, stream_create, &made, RUNTIME_STREAM_NON_BLOCKING))
    s->handle = made;
  return d->status == GPU_OK ? s->handle : nullptr;
}

void device_record(device *d, stream_role role) {
  stream *s = &d->streams[role];
  void **event = &s->events[++s->recorded % STREAM_EVENTS], *made;
  if (device_stream(d, role) && !*event &&
      DEVICE_CALL(d, event_create, &made, RUNTIME_EVENT_NO_TIMING))
    *event = made;
  if (d->status == GPU_OK)
    DEVICE_CALL(d, event_record, *event, s->handle);
}

bool device_poll(device *d, stream_role role) {
  stream *s = &d->streams[role];
  if (s->completed == s->recorded || d->status != GPU_OK)
    return false;
  const int code = d->vendor->calls->event_query(s->events[(s->completed + 1) % STREAM_EVENTS]);
  const bool is_done = code != RUNTIME_NOT_READY && device_check(d, code, "event_query");
  s->completed += is_done;
  return is_done;
}

void device_await(device *d, stream_role waiter, stream_role role, int64_t event) {
  const stream *s = &d->streams[role];
  if (event > s->completed && device_stream(d, waiter))
    DEVICE_CALL(d, stream_wait, d->streams[waiter].handle, s->events[event % STREAM_EVENTS], 0);
}

bool device_synchronize(device *d) {
  size_t unused, total;
  bool answers = !d->vendor->calls->memory_info(&unused, &total);
  for (const stream *s = d->streams; s < d->streams + STREAMS; s++)
    answers &= !s->handle || !d->vendor->calls->stream_finish(s->handle);
  return answers;
}

void device_free(device *d, buffer *b) {
  if (!b->base)
    return;
  for (const stream *s = d->streams; s < d->streams + STREAMS; s++)
    if (s->handle)
      DEVICE_CALL(d, stream_finish, s->handle);
  DEVICE_CALL(d, release, b->base);
  *b = (buffer){};
}
