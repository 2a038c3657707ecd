#include "gpu/client/channel.h"
#include "core/host/affinity.h"
#include "core/host/clock.h"
#include "core/host/process.h"
#include "core/host/resource_limits.h"
#include "core/host/shelter.h"
#include "core/host/thread_pool.h"
#include "gpu/client/servers.h"
#include "gpu/queue/message.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Nanoseconds */
enum {
  SPIN_LONG = 2000000,
  SPIN_WAKING = 150000, /* for a server that has commands waiting, and may have no core */
  SPIN_CROWDED = 5000,
  SHORT_NAP = 50000,
  NAP = 250000000,
  STOPPED_PATIENCE = 1000000000,
};
/* A driver without persistence mode can take many seconds to start a machine's GPUs. */
static constexpr int64_t start_patience = 40000000000;
static constexpr int64_t kept_scratch = MIB(2);

bool channel_require(channel *c, bool holds, gpu_status otherwise) {
  if (channel_is_ok(c) && !holds)
    c->status = otherwise;
  return c->status == GPU_OK;
}

bool channel_is_ok(channel *c) {
  const uint32_t theirs = c->status == GPU_OK ? c->mailbox->status : GPU_OK;
  if (theirs != GPU_OK)
    c->status = theirs < GPU_STATUSES ? (gpu_status)theirs : GPU_FAULT;
  return c->status == GPU_OK;
}

static bool owns_socket(const channel *c) {
  struct stat file;
  return c->inode && !fstat(c->socket, &file) && S_ISSOCK(file.st_mode) && file.st_ino == c->inode;
}

static void drop_socket(channel *c) {
  if (owns_socket(c))
    close(c->socket);
  c->inode = 0;
}

static void unmap(mapping *m) {
  const mapping old = *m;
  m->base = nullptr;
  atomic_signal_fence(memory_order_seq_cst);
  if (old.base)
    munmap(old.base, (size_t)old.bytes);
  m->bytes = 0;
}

/* A forked child gets none of it, unless it is a board. The descriptor is closed. */
static void *map_shared(int file, int64_t bytes, void *at, bool is_inherited) {
  struct stat status;
  void *memory = file < 0 || fstat(file, &status) || status.st_size < bytes
                     ? MAP_FAILED
                     : mmap(at, (size_t)bytes, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_POPULATE | (at ? MAP_FIXED : 0), file, 0);
  if (file >= 0)
    close(file);
  if (memory != MAP_FAILED && !is_inherited)
    madvise(memory, (size_t)bytes, MADV_DONTFORK);
  return memory == MAP_FAILED ? nullptr : memory;
}

/* Other threads may be reading the board, so that of another server is mapped in its place. */
static bool map_board(board_mapping *m, int file) {
  struct stat status = {};
  if (file >= 0 && !fstat(file, &status) && status.st_ino == m->inode)
    return !close(file);
  board *mapped = map_shared(file, sizeof(board), m->board, true);
  if (mapped) {
    m->board = mapped;
    m->inode = status.st_ino;
  }
  return mapped != nullptr;
}

static void end_scratch(channel *c) {
  for (int i = 1; i < CHANNEL_MAPPINGS; i++)
    if (c->scratch[i].base)
      unmap(&c->scratch[i]);
  c->scratch_used = 0;
}

void channel_close(channel *c) {
  mapping mail = {(char *)c->mailbox, sizeof(mailbox)};
  c->mailbox = nullptr;
  drop_socket(c);
  unmap(&mail);
  unmap(&c->staging);
  end_scratch(c);
}

void channel_forget(channel *c) {
  c->mailbox = nullptr;
  c->staging = (mapping){};
  channel_close(c);
}

static void check_stopped(void *argument) {
  channel *c = argument;
  if (process_read(c->server).is_stopped)
    c->patience = 0;
}

/* Sleeps on the socket, and receives one message. Time is counted by naps, so that it does not run
 * while the whole job is suspended. A server that has hung would hang every later client too, so it
 * is killed. Returns as message_receive does. */
static ssize_t nap(channel *c, int64_t longest, void *message, size_t room, int *files) {
  const int64_t began = clock_nanoseconds(), before = c->progress.napped;
  const ssize_t length = !c->inode ? 0
                         : message_wait(c->socket, longest)
                             ? message_receive(c->socket, message, room, files)
                             : -1;
  c->progress.napped += min64(clock_nanoseconds() - began, 2 * longest);
  if (length >= 0)
    return length;
  if (c->progress.napped / STOPPED_PATIENCE > before / STOPPED_PATIENCE)
    shelter_run(check_stopped, c);
  if (c->progress.napped < c->patience)
    return -1;
  if (c->server > 0 && owns_socket(c) && !kill(c->server, SIGKILL))
    message_wait(c->socket, STOPPED_PATIENCE);
  return 0;
}

/* The server has gone. What it finished stays readable. */
static void lose_server(channel *c) {
  channel_require(c, false, GPU_FAULT);
  drop_socket(c);
}

static bool greet(channel *c, const hello *h, welcome *w, int files[MESSAGE_MOST_FILES]) {
  const connection made = servers_connect(&h->settings, nullptr);
  struct stat file;
  *w = (welcome){.status = made.failure};
  stpcpy(w->problem, made.problem);
  if (made.socket < 0 || fstat(made.socket, &file))
    return true;
  c->socket = made.socket;
  c->server = made.server;
  c->inode = file.st_ino;
  c->patience = start_patience;
  c->progress.napped = 0;
  message_send(c->socket, h, sizeof *h, nullptr, 0);
  ssize_t length = -1;
  while (length < 0)
    length = nap(c, NAP, w, sizeof *w, files);
  if (!length && c->patience) /* a refusal may come after the reset that our hello caused */
    length = message_receive(c->socket, w, sizeof *w, files);
  if (length == sizeof *w)
    return true;
  *w = (welcome){.status = GPU_FAULT, .problem = "the server ended while it was starting"};
  drop_socket(c);
  return c->patience && c->progress.napped >= c->patience;
}

static void forget_buffers(channel *c) {
  memset(c->buffers, 0, (size_t)c->buffer_count * sizeof *c->buffers);
  memset((void *)c->owners, 0, (size_t)c->buffer_count * sizeof(void *));
  c->buffer_count = 0;
}

void channel_open(channel *c, const gpu_settings *settings, int index, welcome *w,
                  board_mapping *queue) {
  const hello h = {HELLO_OPEN, index, message_build(), *settings};
  int files[MESSAGE_MOST_FILES] = {-1, -1};
  /* A server may be exiting as we connect. It then drops the connections that it has accepted, and
   * only later those that wait, so two attempts can fail. */
  for (int attempt = 0; attempt < 3 && !greet(c, &h, w, files); attempt++) {
  }
  w->description[PROTOCOL_TEXT - 1] = w->problem[PROTOCOL_TEXT - 1] = 0;
  c->mailbox = map_shared(files[0], sizeof(mailbox), nullptr, false);
  const bool has_board = map_board(queue, files[1]);
  if (w->status == GPU_OK && !(c->mailbox && has_board))
    w->status = GPU_NO_MEMORY;
  if (w->status != GPU_OK) {
    channel_close(c);
    return;
  }
  c->seat = (int)clamp64(w->seat, 0, SERVER_MOST_CHANNELS - 1);
  c->has_blas = w->has_blas;
  c->posted = c->consumed = 0;
  memset(c->recorded, 0, sizeof c->recorded);
  forget_buffers(c);
}

/* False if the server has gone. One that closes a channel leaves it marked as asleep. */
static bool wake_server(channel *c) {
  return !c->mailbox->server_sleeps || !atomic_exchange(&c->mailbox->server_sleeps, false) ||
         (c->inode && (message_send(c->socket, "", 1, nullptr, 0) || errno == EAGAIN));
}

static void free_buffers(channel *c) {
  for (int buffer = 0; buffer < c->buffer_count; buffer++)
    channel_free(c, buffer);
}

/* The server is woken now, so that it is running by the time that the first tile is packed. */
bool channel_begin(channel *c) {
  if (!c->mailbox || !owns_socket(c))
    return false;
  c->status = GPU_OK;
  c->progress.since = c->progress.napped = 0;
  c->mailbox->client_core = sched_getcpu();
  c->mailbox->may_spin = !c->is_crowded;
  const lease_state before = atomic_exchange(&c->mailbox->lease, LEASE_BUSY);
  if (before == LEASE_CLOSED || !wake_server(c))
    return false;
  if (before == LEASE_RECLAIMED)
    forget_buffers(c);
  else if (channel_held(c) > c->mailbox->share)
    free_buffers(c);
  return true;
}

static int64_t spin_limit(const channel *c) {
  mailbox *m = c->mailbox;
  const int core = sched_getcpu(), servers_core = m->server_core;
  if (m->client_core != core)
    m->client_core = core;
  if (c->is_crowded)
    return SPIN_CROWDED;
  affinity_reserve(AFFINITY_SERVER, servers_core);
  return core == servers_core && !m->server_sleeps ? 0
         : m->consumed == c->posted                ? SPIN_LONG
                                                   : SPIN_WAKING;
}

static int64_t events_completed(const mailbox *m) {
  int64_t sum = 0;
  for (stream_role s = 0; s < STREAMS; s++)
    sum += m->completed[s];
  return sum;
}

/* One turn of waiting for an event, a failure, or `wake_at` commands to be consumed. The caller has
 * looked at those since the last turn, so nothing is missed by sleeping if they have not changed.
 */
static void wait_turn(channel *c, uint64_t wake_at, int64_t longest_nap) {
  mailbox *m = c->mailbox;
  const int64_t events = events_completed(m), consumed = (int64_t)m->consumed,
                now = clock_nanoseconds();
  if (events != c->progress.events || consumed != c->progress.consumed)
    c->progress.napped = 0;
  c->progress.consumed = consumed;
  if (events != c->progress.events || !c->progress.since) {
    c->progress.events = events;
    c->progress.since = now;
    return;
  }
  if (now - c->progress.since < spin_limit(c)) {
    pool_relax();
    return;
  }
  m->wake_at = wake_at;
  m->client_sleeps = true;
  if (events_completed(m) == events && m->consumed < wake_at && m->status == c->status &&
      !nap(c, longest_nap, &(char){}, 1, nullptr))
    lose_server(c);
  m->client_sleeps = false;
}

void channel_wait(channel *c, bool is_one_of_many) {
  if (channel_is_ok(c))
    wait_turn(c, UINT64_MAX, is_one_of_many ? SHORT_NAP : NAP);
}

static void await_consumed(channel *c, uint64_t count) {
  c->progress.since = 0;
  while ((c->consumed = c->mailbox->consumed) < count && channel_is_ok(c))
    wait_turn(c, count, NAP);
}

command *channel_next(channel *c, command_kind kind, stream_role stream) {
  if (c->posted - c->consumed == MAILBOX_COMMANDS)
    await_consumed(c, c->posted - MAILBOX_COMMANDS / 2);
  command *next =
      channel_is_ok(c) ? &c->mailbox->commands[c->posted % MAILBOX_COMMANDS] : &c->unsent;
  next->kind = kind;
  next->stream = stream;
  return next;
}

void channel_post(channel *c) {
  if (c->status != GPU_OK)
    return;
  c->mailbox->posted = ++c->posted;
  c->progress.since = 0;
  wake_server(c);
}

int64_t channel_ask(channel *c) {
  channel_post(c);
  await_consumed(c, c->posted);
  return channel_is_ok(c) ? c->mailbox->reply : 0;
}

/* After a failure, the server skips to this command, and the channel is as good as new. */
static void recover(channel *c) {
  mailbox *m = c->mailbox;
  for (bool is_posted = false; c->inode && !(is_posted && m->consumed == c->posted);) {
    if (!is_posted && c->posted - m->consumed < MAILBOX_COMMANDS) {
      m->commands[c->posted % MAILBOX_COMMANDS] = (command){.kind = COMMAND_RECOVER};
      m->posted = ++c->posted;
      is_posted = true;
      wake_server(c);
    }
    c->status = m->status;
    wait_turn(c, is_posted ? c->posted : c->posted - 1, NAP);
  }
  for (stream_role s = 0; s < STREAMS; s++)
    c->recorded[s] = m->completed[s];
}

void channel_end(channel *c) {
  const gpu_status status = c->status;
  if (status != GPU_OK)
    recover(c);
  c->status = status;
  c->mailbox->lease = LEASE_IDLE;
  affinity_reserve(AFFINITY_SERVER, -1);
  end_scratch(c);
  if (!c->inode)
    channel_close(c);
}

void channel_run_blas(channel *c, stream_role stream, const blas_op *o) {
  channel_next(c, COMMAND_BLAS, stream)->blas = *o;
  channel_post(c);
}

static emulation_reply ask_to_emulate(channel *c, emulation wanted) {
  channel_next(c, COMMAND_EMULATE, STREAM_UP)->emulation = wanted;
  return (emulation_reply)channel_ask(c);
}

void channel_emulate(channel *c, emulation wanted) {
  if (!wanted && !c->emulates)
    return;
  emulation_reply reply = ask_to_emulate(c, wanted);
  if (reply == EMULATION_NEEDS_ROOM) {
    free_buffers(c);
    reply = ask_to_emulate(c, wanted);
  }
  c->emulates = reply == EMULATION_GRANTED;
}

int64_t channel_record(channel *c, stream_role stream) {
  channel_next(c, COMMAND_RECORD, stream);
  channel_post(c);
  return ++c->recorded[stream];
}

void channel_await(channel *c, stream_role waiter, stream_role stream, int64_t event) {
  if (channel_completed(c, stream, event))
    return;
  command *await = channel_next(c, COMMAND_AWAIT, waiter);
  await->await.stream = stream;
  await->await.event = event;
  channel_post(c);
}

bool channel_finish(channel *c, stream_role stream) {
  const int64_t event = channel_record(c, stream);
  while (channel_is_ok(c) && !channel_completed(c, stream, event))
    if (!pool_help())
      channel_wait(c, false);
  return channel_is_ok(c);
}

/* Growing by a factor keeps a series of ever larger calls from pinning each time. The reply is
 * awaited on the socket, where a wait for anything else would discard its descriptor. */
bool channel_pin(channel *c, int64_t bytes) {
  if (bytes <= c->staging.bytes || !channel_is_ok(c))
    return channel_is_ok(c);
  const int64_t most = max64(bytes, c->most_pinned),
                least = clamp64(2 * c->staging.bytes, bytes, most);
  int files[MESSAGE_MOST_FILES] = {-1, -1};
  command *pin = channel_next(c, COMMAND_PIN, STREAM_UP);
  pin->pin.least = least;
  pin->pin.most = most;
  unmap(&c->staging);
  channel_post(c);
  int64_t size = -1;
  for (ssize_t length = -1; length != sizeof size && channel_is_ok(c);) {
    c->mailbox->wake_at = UINT64_MAX;
    c->mailbox->client_sleeps = true;
    length = channel_is_ok(c) ? nap(c, NAP, &size, sizeof size, files) : -1;
    if (!length)
      lose_server(c);
  }
  c->mailbox->client_sleeps = false;
  char *base = map_shared(files[0], size, nullptr, false);
  c->staging = (mapping){base, base ? size : 0};
  return channel_require(c, c->staging.bytes >= bytes, GPU_NO_MEMORY);
}

int64_t channel_held(const channel *c) {
  int64_t bytes = 0;
  for (int buffer = 0; buffer < c->buffer_count; buffer++)
    bytes += c->buffers[buffer];
  return bytes;
}

int64_t channel_budget(channel *c) {
  channel_next(c, COMMAND_BUDGET, STREAM_UP);
  return channel_ask(c);
}

static int64_t ask_about_buffer(channel *c, command_kind kind, int buffer, int64_t bytes) {
  command *request = channel_next(c, kind, STREAM_UP);
  request->memory.buffer = buffer;
  request->memory.bytes = bytes;
  return channel_ask(c);
}

char *channel_allocate(channel *c, int64_t bytes) {
  int buffer = 0;
  while (buffer < CHANNEL_BUFFERS && c->buffers[buffer])
    buffer++;
  if (buffer == CHANNEL_BUFFERS || bytes >> BUFFER_OFFSET_BITS ||
      !ask_about_buffer(c, COMMAND_ALLOCATE, buffer, bytes))
    return nullptr;
  c->buffer_count = (int)max64(c->buffer_count, buffer + 1);
  c->buffers[buffer] = bytes;
  return buffer_address(buffer);
}

void channel_free(channel *c, int buffer) {
  const uint64_t before = c->posted;
  c->owners[buffer] = nullptr;
  if (c->buffers[buffer])
    ask_about_buffer(c, COMMAND_FREE, buffer, 0);
  if (c->posted != before)
    c->buffers[buffer] = 0;
}

void *channel_scratch(channel *c, int64_t bytes) {
  bytes = round_up(max64(bytes, 1), 64);
  const bool is_small = c->scratch_used + bytes <= kept_scratch;
  mapping *m = c->scratch + !is_small;
  while (!is_small && m < c->scratch + CHANNEL_MAPPINGS - 1 && m->base)
    m++;
  const bool is_free = is_small || !m->base;
  if (!m->base) {
    m->bytes = is_small ? kept_scratch : bytes;
    atomic_signal_fence(memory_order_seq_cst);
    m->base = limits_map(m->bytes);
  }
  if (!channel_require(c, is_free && m->base, GPU_NO_MEMORY))
    return nullptr;
  c->scratch_used += is_small ? bytes : 0;
  return is_small ? m->base + c->scratch_used - bytes : m->base;
}
