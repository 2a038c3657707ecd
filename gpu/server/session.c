#include "gpu/server/session.h"
#include "core/host/affinity.h"
#include "core/host/arch.h"
#include "core/host/clock.h"
#include "core/host/process.h"
#include "gpu/queue/message.h"
#include "gpu/server/execute.h"

#include <sched.h>

enum { POLL_EVERY = 8 }; /* commands, while they keep coming */

/* Nanoseconds. The thread spins during a call and briefly after it, if there are cores to spare.
 * While events are outstanding it naps, for a sixteenth of the time that it has waited. */
enum {
  SPIN_BUSY = 2000000,
  SPIN_IDLE = 100000,
  SPIN_CROWDED = 5000,
  SHORTEST_NAP = 20000,
  LONGEST_NAP = 500000,
  TICK = 250000000,
  IDLE = 1000000000, /* after which device memory is given back */
};
/* A client that is in a call and silent for this long is dropped, even if it has not been stopped.
 */
static constexpr int64_t silence_limit = 60LL * IDLE;
/* With more pinned than this, idle channels are closed. Their clients connect again. */
static constexpr int64_t comfortably_pinned = MIB(256);

static bool are_valid(const gpu_settings *s) {
  bool valid = s->device_count >= -1 && s->device_count <= GPU_MOST_DEVICES && s->local_rank >= 0 &&
               s->local_rank < s->local_ranks && s->memory_cap >= 0 && s->linger >= 0 &&
               s->linger <= INT64_MAX / 4;
  for (int i = 0; valid && i < s->device_count; i++)
    valid = s->devices[i] >= 0;
  return valid;
}

static bool open_device(session *s, const hello *h, welcome *w) {
  if (h->build != message_build() || !are_valid(&h->settings)) {
    discovery_add_problem(w->problem, "the server is of another build");
    return false;
  }
  s->settings = h->settings;
  const device_choice choice = discovery_choose(&s->settings, w->problem);
  w->devices = choice.count;
  s->neighbours = choice.neighbours;
  if (h->index < 0 || h->index >= choice.count)
    return false;
  const int ordinal = choice.ordinals[h->index];
  s->card = resources_card(choice.vendor, ordinal, w->problem);
  device *d = s->device = s->card ? resources_take_device(s->card) : nullptr;
  const bool is_usable =
      d && d->status == GPU_OK && discovery_choose_engines(d, &s->settings, w->problem);
  if (d && d->status != GPU_OK)
    discovery_add_problem(w->problem, "device %d could not be opened: %s failed with code %d",
                          ordinal, d->failed, d->code);
  if (!is_usable || d->status != GPU_OK)
    return false;
  w->has_blas = d->has_blas;
  snprintf(w->description, sizeof w->description, "%s:%d %s, with %s", d->vendor->name, ordinal,
           d->card->name, d->has_blas ? d->vendor->blas.title : "built-in kernels");
  return true;
}

bool session_open(session *s, const hello *h) {
  welcome w = {.status = GPU_ABSENT, .is_final = true, .seat = s->seat};
  if (open_device(s, h, &w))
    w.status = shared_memory_create(&s->mailbox_memory, sizeof(mailbox)) ? GPU_OK : GPU_NO_MEMORY;
  s->active_at = clock_nanoseconds();
  if (w.status != GPU_OK) {
    message_send(s->socket, &w, sizeof w, nullptr, 0);
    return false;
  }
  s->mailbox = (mailbox *)s->mailbox_memory.memory.base;
  s->mailbox->share = INT64_MAX;
  s->is_open = true;
  return h->kind == HELLO_OPEN &&
         message_send(s->socket, &w, sizeof w, (int[]){s->mailbox_memory.file, s->card->board.file},
                      2);
}

static void wake_client(const session *s) {
  if (s->mailbox->client_sleeps && atomic_exchange(&s->mailbox->client_sleeps, false))
    message_send(s->socket, "", 1, nullptr, 0);
}

static void publish_failure(const session *s) {
  const device *d = s->device;
  char *problem = s->mailbox->problem;
  if (d->status == GPU_OK || s->mailbox->status != GPU_OK)
    return;
  *problem = 0;
  if (d->status == GPU_NO_SOLVER && d->failed)
    snprintf(problem, PROTOCOL_TEXT, "%s was not found", d->failed);
  else if (d->status == GPU_FAULT || (d->status == GPU_UNSUITED && d->code))
    snprintf(problem, PROTOCOL_TEXT, "%s: %s failed with code %d", d->card->name, d->failed,
             d->code);
  s->mailbox->status = d->status;
  wake_client(s);
}

/* Tells the client of completed events, after asking the device about each stream if `polls`. */
static bool publish_events(const session *s, bool polls) {
  bool has_news = false;
  for (stream_role role = 0; role < STREAMS; role++) {
    if (polls)
      device_poll(s->device, role);
    const int64_t completed = s->device->streams[role].completed;
    if (s->mailbox->completed[role] != completed) {
      s->mailbox->completed[role] = completed;
      has_news = true;
    }
  }
  publish_failure(s);
  if (has_news)
    wake_client(s);
  return has_news;
}

/* The command is copied before it is checked, since the client can still write to it. */
static bool consume(session *s) {
  const command *posted = &s->mailbox->commands[s->consumed % MAILBOX_COMMANDS];
  const uint32_t kind = *(const volatile uint32_t *)&posted->kind;
  command c;
  memcpy(&c, posted, command_bytes(kind));
  c.kind = kind;
  if (!command_translate(&c, &s->space) || !execute_command(s, &c))
    return false;
  publish_events(s, s->consumed % POLL_EVERY == 0);
  s->mailbox->consumed = ++s->consumed;
  if (s->mailbox->client_sleeps && s->consumed >= s->mailbox->wake_at)
    wake_client(s);
  return true;
}

static bool has_outstanding_events(const device *d) {
  for (const stream *s = d->streams; s < d->streams + STREAMS; s++)
    if (s->completed < s->recorded && d->status == GPU_OK)
      return true;
  return false;
}

/* Sleeps until the client posts a command, or for so long. Returns as message_receive does. */
static ssize_t nap(const session *s, int64_t nanoseconds) {
  ssize_t received = -1;
  s->mailbox->server_sleeps = true;
  if (s->mailbox->posted == s->consumed && message_wait(s->socket, nanoseconds))
    received = message_receive(s->socket, &(char){}, 1, nullptr);
  s->mailbox->server_sleeps = false;
  return received;
}

bool session_close_if_idle(const session *s) {
  uint32_t lease = s->mailbox->lease;
  return lease != LEASE_BUSY &&
         atomic_compare_exchange_strong(&s->mailbox->lease, &lease, LEASE_CLOSED);
}

/* After so long with nothing in hand. False if the channel should end. */
static bool tend_idle(session *s, int64_t idle) {
  uint32_t lease = LEASE_IDLE;
  if (idle < IDLE)
    return true;
  if (atomic_compare_exchange_strong(&s->mailbox->lease, &lease, LEASE_RECLAIMED))
    execute_free_all(s);
  else if (lease == LEASE_CLOSED)
    return false;
  else if (lease != LEASE_RECLAIMED)
    return idle < silence_limit && !process_read(s->client).is_stopped;
  return !s->pinned || resources_pinned() <= comfortably_pinned || !session_close_if_idle(s);
}

/* How long this thread may spin. Where it may, it makes way for the client's thread. */
static int64_t spin_limit(const session *s, int *claimed) {
  mailbox *m = s->mailbox;
  const int client_core = m->client_core;
  if (m->may_spin && sched_getcpu() == client_core) {
    affinity_reserve(AFFINITY_CALLER, client_core);
    affinity_claim_core(claimed);
    affinity_release_core(claimed);
  }
  const int core = sched_getcpu();
  if (m->server_core != core)
    m->server_core = core;
  return core == client_core      ? 0
         : !m->may_spin           ? SPIN_CROWDED
         : m->lease == LEASE_BUSY ? SPIN_BUSY
                                  : SPIN_IDLE;
}

void session_serve(session *s) {
  int claimed = -1;
  for (int64_t moved_at = clock_nanoseconds();;) {
    const uint64_t waiting = s->mailbox->posted - s->consumed;
    if (waiting > MAILBOX_COMMANDS || (waiting && !consume(s)))
      return;
    const int64_t limit = spin_limit(s, &claimed), now = clock_nanoseconds();
    const bool has_moved = waiting || publish_events(s, true);
    const bool is_pending = has_outstanding_events(s->device);
    if (has_moved || is_pending)
      atomic_store_explicit(&s->active_at, now, memory_order_relaxed);
    if (has_moved) {
      moved_at = clock_nanoseconds();
      continue;
    }
    if (now - moved_at < limit) {
      arch_pause();
      continue;
    }
    if (s->is_user)
      s->mailbox->share = s->card->total / max64(1, s->card->users);
    const int64_t length = clamp64((now - moved_at) / 16, SHORTEST_NAP, LONGEST_NAP);
    const ssize_t received = nap(s, is_pending ? length : TICK);
    if (received > 0) /* a call is beginning */
      moved_at = clock_nanoseconds();
    else if (!received || (!is_pending && s->mailbox->posted == s->consumed &&
                           !tend_idle(s, clock_nanoseconds() - s->active_at)))
      return;
  }
}

void session_close(session *s) {
  device *d = s->device;
  if (s->mailbox)
    s->mailbox->server_sleeps = true;
  if (d) {
    ((board *)s->card->board.memory.base)->booked[s->seat] = 0;
    s->is_lost |= !device_synchronize(d);
    execute_free_all(s);
    resources_unpin(d, &s->staging);
    resources_return_device(s->card, d);
  }
  shared_memory_destroy(&s->mailbox_memory);
}
