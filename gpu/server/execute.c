#include "gpu/server/execute.h"
#include "core/host/clock.h"
#include "gpu/backend/builtin_kernels.h"
#include "gpu/backend/dispatch.h"
#include "gpu/backend/emulation.h"
#include "gpu/backend/vendor_solver.h"
#include "gpu/queue/message.h"

static void account(session *s, int64_t bytes) {
  resources_account(s->card, bytes, false);
  s->held += bytes;
}

static void free_buffer(session *s, buffer *b) {
  const int64_t bytes = b->bytes;
  device_free(s->device, b);
  account(s, -bytes);
}

void execute_free_all(session *s) {
  s->device->emulator.wanted = EMULATION_NEVER;
  free_buffer(s, &s->device->emulator.workspace);
  free_buffer(s, &s->device->workspace);
  for (int i = 0; i < CHANNEL_BUFFERS; i++)
    free_buffer(s, &s->space.buffers[i]);
  s->card->users -= s->is_user;
  s->is_user = false;
}

static int64_t budget(session *s) {
  s->card->users += !s->is_user;
  s->is_user = true;
  return min64(s->settings.memory_cap ? s->settings.memory_cap : INT64_MAX,
               resources_budget(s->card, s->device, s->held, s->neighbours));
}

/* A lack of memory is an answer, not a failure. The memory may have been another client's, so it is
 * overwritten, with NaN. */
static bool allocate(session *s, buffer *b, int64_t bytes) {
  device *d = s->device;
  char *base;
  free_buffer(s, &d->workspace); /* the two share one budget, and a workspace is taken last */
  if (s->held + bytes > budget(s) || !resources_account(s->card, bytes, true))
    return false;
  s->held += bytes;
  const int code = d->vendor->calls->allocate(&base, (size_t)bytes);
  if (code) {
    account(s, -bytes);
    device_check(d, code == RUNTIME_OUT_OF_MEMORY ? 0 : code, "allocate");
    return false;
  }
  *b = (buffer){base, bytes};
  void *queue = device_stream(d, STREAM_UP);
  if (queue && DEVICE_CALL(d, clear, base, 0xff, (size_t)bytes, queue) &&
      DEVICE_CALL(d, stream_finish, queue))
    return true;
  free_buffer(s, b);
  return false;
}

static void pin(session *s, int64_t least, int64_t most) {
  device *d = s->device;
  if (s->staging.memory.base &&
      !device_fail(d, device_synchronize(d) ? GPU_OK : GPU_FAULT, 0, "synchronize"))
    return;
  resources_unpin(d, &s->staging);
  const bool is_pinned = d->status == GPU_OK && resources_pin(d, &s->staging, least, most);
  s->space.staging = s->staging.memory;
  s->pinned = s->staging.memory.bytes;
  if (d->status == GPU_OK)
    message_send(s->socket, &s->staging.memory.bytes, sizeof(int64_t), &s->staging.file, is_pinned);
}

static void copy(session *s, stream_role role, const copy_command *c) {
  device *d = s->device;
  char *staged = s->space.staging.base + c->staged;
  void *queue = device_stream(d, role);
  if (!queue)
    return;
  if (c->height > 1)
    device_check(d,
                 d->vendor->copy_runs(c->device, staged, (size_t)c->pitch, (size_t)c->width,
                                      (size_t)c->height, c->is_upload, queue),
                 "copy");
  else if (c->is_upload)
    DEVICE_CALL(d, upload, c->device, staged, (size_t)c->width, queue);
  else
    DEVICE_CALL(d, download, staged, c->device, (size_t)c->width, queue);
}

static void record(device *d, stream_role role) {
  const stream *s = &d->streams[role];
  while (s->recorded - s->completed >= STREAM_EVENTS && d->status == GPU_OK)
    if (!device_poll(d, role))
      clock_sleep(20000);
  device_record(d, role);
}

static void factor(session *s, const factor_command *f) {
  device *d = s->device;
  const int64_t needed = solver_workspace(d, f);
  if (needed > d->workspace.bytes)
    device_fail(d, allocate(s, &d->workspace, needed) ? GPU_OK : GPU_NO_MEMORY, 0,
                "the solver's workspace");
  if (needed && d->status == GPU_OK)
    solver_run(d, f);
}

/* The workspace may take half of the budget. It stays until the channel is idle. */
static emulation_reply emulate(session *s, emulation wanted) {
  auto e = &s->device->emulator;
  e->wanted = EMULATION_NEVER;
  if (!wanted)
    return EMULATION_REFUSED;
  if (!e->workspace.base) {
    if (!emulation_is_possible(s->device))
      return EMULATION_REFUSED;
    const int64_t allowed = budget(s);
    if (2 * EMULATION_WORKSPACE > allowed)
      return EMULATION_REFUSED;
    if (!allocate(s, &e->workspace, EMULATION_WORKSPACE))
      return s->held + EMULATION_WORKSPACE > allowed ? EMULATION_NEEDS_ROOM : EMULATION_REFUSED;
  }
  e->wanted = wanted;
  return EMULATION_GRANTED;
}

static bool recover(session *s) {
  device *d = s->device;
  s->is_lost = !device_synchronize(d);
  if (s->is_lost)
    return false;
  for (stream *each = d->streams; each < d->streams + STREAMS; each++)
    each->completed = each->recorded;
  s->mailbox->status = d->status = GPU_OK;
  return true;
}

bool execute_command(session *s, const command *c) {
  device *d = s->device;
  if (c->kind == COMMAND_RECOVER)
    return recover(s);
  if (c->kind == COMMAND_RECORD) /* counted even after a failure, as the client counts it */
    record(d, c->stream);
  else if (c->kind == COMMAND_FREE)
    free_buffer(s, &s->space.buffers[c->memory.buffer]);
  if (d->status != GPU_OK)
    return true;
  switch (c->kind) {
  case COMMAND_ALLOCATE:
    s->mailbox->reply = allocate(s, &s->space.buffers[c->memory.buffer], c->memory.bytes);
    break;
  case COMMAND_BUDGET:
    s->mailbox->reply = max64(0, budget(s) - d->emulator.workspace.bytes);
    break;
  case COMMAND_PIN:
    pin(s, c->pin.least, c->pin.most);
    break;
  case COMMAND_COPY:
    copy(s, c->stream, &c->copy);
    break;
  case COMMAND_AWAIT:
    if (c->await.event > d->streams[c->await.stream].recorded)
      return false;
    device_await(d, c->stream, (stream_role)c->await.stream, c->await.event);
    break;
  case COMMAND_BLAS:
    dispatch_run(d, c->stream, &c->blas);
    break;
  case COMMAND_KERNEL:
    builtin_run_kernel(d, c->stream, &c->kernel);
    break;
  case COMMAND_FACTOR:
    factor(s, &c->factor);
    break;
  case COMMAND_EMULATE:
    s->mailbox->reply = emulate(s, (emulation)c->emulation);
    break;
  default:
    break;
  }
  return true;
}
