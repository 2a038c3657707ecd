#include "gpu/client/channel_pool.h"
#include "core/host/futex.h"
#include "core/host/guard.h"
#include "core/host/shelter.h"
#include "core/host/thread_pool.h"
#include "gpu/client/servers.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* Each device has a main channel. Threads that call at once get extra ones, with less pinned
 * memory: 256 MiB in all. Under a cap on device memory there are none, and calls take turns. */
enum { EXTRA_CHANNELS = 15, CHANNELS = GPU_MOST_DEVICES + EXTRA_CHANNELS };
#define EXTRA_PINNED MIB(8)
enum { MOST_FAULTS = 3 };         /* in a row, after which a device is dropped */
enum { CROWDED_FOR = 500000000 }; /* nanoseconds */

/* A server is taken to have hung when it shows no progress for this long, and as long again as the
 * call would take at the rate of a slow CPU. */
static constexpr double least_patience = 20;
static constexpr double slowest_rate = 2e10;

typedef struct {
  board_mapping queue;
  _Atomic int faults;
  _Atomic bool is_described;
} device_state;

static struct {
  gpu_settings settings;
  channel channels[CHANNELS];
  device_state devices[GPU_MOST_DEVICES];
  _Atomic int count; /* of devices, once the server has said */
  _Atomic bool is_started;
  _Atomic uint32_t returns, waiters;
  lock starting, texts;
  char description[PROTOCOL_TEXT], problem[PROTOCOL_TEXT];
} pool;

const char *gpu_description(void) { return pool.description; }
const char *gpu_problem(void) { return pool.problem; }

typedef struct {
  char *text;
  const char *item, *ending;
} addition;

static void append(void *argument) {
  const addition *a = argument;
  lock_take(&pool.texts);
  const size_t used = strlen(a->text);
  if (a->text == pool.description || *a->ending || !strstr(a->text, a->item))
    snprintf(a->text + used, PROTOCOL_TEXT - used, "%s%.400s%s", used ? "; " : "", a->item,
             a->ending);
  lock_release(&pool.texts);
}

static void note(char *text, const char *item, const char *ending) {
  if (*item)
    shelter_run(append, &(addition){text, item, ending});
}

static int device_of(const channel *c) {
  const int index = (int)(c - pool.channels);
  return index < GPU_MOST_DEVICES ? index : index % (int)max64(1, pool.count);
}

static bool is_dropped(int index) { return pool.devices[index].faults >= MOST_FAULTS; }

gpu_status gpu_outlook(void) {
  for (int index = 0; index < max64(1, pool.count); index++)
    if (!is_dropped(index))
      return GPU_OK;
  return *pool.description ? GPU_LOST : GPU_ABSENT;
}

static void count_fault(int index, const char *problem, int weight) {
  const bool drops = atomic_fetch_add(&pool.devices[index].faults, weight) + weight >= MOST_FAULTS;
  note(pool.problem, problem,
       drops && pool.devices[index].is_described ? ", and the device was dropped" : "");
}

/* A server that answers that it has no such device is believed. Other failures may pass. */
static gpu_status open_channel(channel *c) {
  const int index = device_of(c);
  device_state *d = &pool.devices[index];
  welcome w;
  channel_close(c);
  channel_open(c, &pool.settings, index, &w, &d->queue);
  if (!pool.count)
    pool.count = (int)clamp64(w.devices, 0, GPU_MOST_DEVICES);
  if (w.status == GPU_ABSENT || w.status == GPU_FAULT)
    count_fault(index, w.problem, w.is_final ? MOST_FAULTS : 1);
  else if (w.status == GPU_OK && !atomic_exchange(&d->is_described, true)) {
    note(pool.description, w.description, "");
    note(pool.problem, w.problem, "");
  }
  if (w.status == GPU_ABSENT && d->is_described)
    return is_dropped(index) ? GPU_LOST : GPU_FAULT;
  return (unsigned)w.status < GPU_STATUSES ? (gpu_status)w.status : GPU_FAULT;
}

static void announce_return(void) {
  pool.returns++;
  if (pool.waiters)
    futex_wake(&pool.returns, FUTEX_ANYONE);
}

/* Gives up whatever this thread still holds. A channel is then in some unknown state. */
static void abandon(void *) {
  for (channel *c = pool.channels; c < pool.channels + CHANNELS; c++)
    if (lock_is_mine(&c->lock)) {
      channel_close(c);
      lock_release(&c->lock);
      announce_return();
    }
  lock_release(&pool.starting);
}

typedef struct {
  bool may_decline;
  gpu_status status;
} start_request;

static void start(void *argument) {
  start_request *r = argument;
  if (!r->may_decline)
    lock_take(&pool.starting);
  else if (!lock_try(&pool.starting))
    return;
  r->status = gpu_outlook();
  const bool is_needed = r->status == GPU_OK && !pool.is_started;
  for (int index = 0; is_needed && index < max64(1, pool.count); index++) {
    channel *c = &pool.channels[index];
    lock_take(&c->lock);
    const gpu_status status = open_channel(c);
    r->status = !index || status == GPU_OK ? status : r->status;
    lock_release(&c->lock);
  }
  pool.is_started |= r->status == GPU_OK;
}

gpu_status gpu_start(bool may_decline) {
  start_request r = {may_decline, GPU_BUSY};
  if (pool.is_started || gpu_outlook() != GPU_OK)
    return gpu_outlook();
  guard_run(start, abandon, &r);
  return r.status;
}

static bool is_crowded(const board *b) {
  return b && b->crowded_at && (uint64_t)(clock_nanoseconds() - b->crowded_at) < CROWDED_FOR;
}

bool gpu_is_crowded(void) { return is_crowded(pool.devices[0].queue.board); }

/* The calls that are on a device, apart from the one in `seat`, and the seconds that they booked.
 */
static int count_rivals(board *b, int seat, double *seconds) {
  int rivals = 0;
  int64_t microseconds = 0;
  for (int other = 0; b && other < SERVER_MOST_CHANNELS; other++) {
    const uint32_t booked =
        other == seat ? 0 : atomic_load_explicit(&b->booked[other], memory_order_relaxed);
    rivals += booked != 0;
    microseconds += booked;
  }
  if (rivals)
    atomic_store_explicit(&b->crowded_at, clock_nanoseconds(), memory_order_relaxed);
  *seconds = (double)microseconds * 1e-6;
  return rivals;
}

typedef struct {
  gpu_call *call;
  lease_size size;
  void (*body)(const lease *, void *), *data;
  lease lease;
  bool has_failed; /* to open a channel */
} lease_request;

static void give_back(channel *c) {
  lock_release(&c->lock);
  announce_return();
}

/* Adds a channel to the lease if it is free and its device's queue is short enough. */
static void try_channel(lease_request *r, channel *c) {
  device_state *d = &pool.devices[device_of(c)];
  gpu_call *call = r->call;
  double backlog;
  int rivals = count_rivals(d->queue.board, -1, &backlog);
  if (is_dropped(device_of(c)) || (call->may_decline && rivals && backlog > call->most_backlog) ||
      !lock_try(&c->lock))
    return;
  c->is_crowded = is_crowded(d->queue.board);
  c->patience = (int64_t)(least_patience * 1e9);
  if (!channel_begin(c)) {
    call->status = open_channel(c);
    if (call->status != GPU_OK || !channel_begin(c)) {
      call->status = call->status == GPU_OK ? GPU_FAULT : call->status;
      r->has_failed = true;
      give_back(c);
      return;
    }
  }
  d->queue.board->booked[c->seat] = (uint32_t)fmin(call->seconds * 1e6 + 1, UINT32_MAX);
  call->backlog = backlog;
  c->patience = (int64_t)(fmin(least_patience + r->size.flops / slowest_rate, 1e9) * 1e9);
  const int64_t own =
      c < pool.channels + GPU_MOST_DEVICES ? CHANNEL_MOST_PINNED / pool.count : EXTRA_PINNED;
  c->most_pinned = min64(own, SERVER_MOST_PINNED / 2 / (rivals + 1));
  r->lease.channels[r->lease.count++] = c;
}

static void take_channels(lease_request *r) {
  const bool needs_first = r->call->needs_resident;
  const int extras = pool.settings.memory_cap || needs_first ? 0 : EXTRA_CHANNELS;
  const int devices = needs_first ? 1 : pool.count;
  for (;;) {
    const uint32_t returns = pool.returns;
    for (int index = 0; index < devices && r->lease.count < r->size.most_devices; index++)
      try_channel(r, &pool.channels[index]);
    for (int extra = 0; extra < extras && !r->lease.count && !r->has_failed; extra++)
      try_channel(r, &pool.channels[GPU_MOST_DEVICES + extra]);
    if (r->lease.count || r->has_failed)
      return;
    r->call->status = gpu_outlook() != GPU_OK ? gpu_outlook() : GPU_BUSY;
    if (r->call->status != GPU_BUSY || r->call->may_decline)
      return;
    pool.waiters++;
    futex_wait(&pool.returns, returns, FUTEX_ANYONE, 1);
    pool.waiters--;
  }
}

/* Returns the call's status on this channel. */
static gpu_status end_call(channel *c) {
  const int index = device_of(c);
  const gpu_status status = c->status;
  const char *problem = c->mailbox->status != GPU_OK ? c->mailbox->problem
                        : c->inode                   ? ""
                                                     : "the server ended during a call";
  if (status == GPU_FAULT)
    count_fault(index, problem, 1);
  else if (status != GPU_OK)
    note(pool.problem, problem, "");
  else
    pool.devices[index].faults = 0;
  pool.devices[index].queue.board->booked[c->seat] = 0;
  channel_end(c);
  give_back(c);
  return status;
}

static void run_body(void *argument) {
  const lease_request *r = argument;
  for (int i = 0; i < r->lease.count; i++)
    channel_emulate(r->lease.channels[i], r->call->emulation);
  r->body(&r->lease, r->data);
}

static void run_leased(void *argument) {
  lease_request *r = argument;
  take_channels(r);
  if (!r->lease.count)
    return;
  pool_scope(pool_threads_for((int64_t)fmin(r->size.bytes, 1e18), r->call->threads, r->lease.count),
             run_body, r);
  r->call->status = GPU_OK;
  for (int i = 0; i < r->lease.count; i++) {
    const gpu_status status = end_call(r->lease.channels[i]);
    r->call->status = status == GPU_OK ? r->call->status : status;
  }
}

void lease_run(gpu_call *call, lease_size size, void (*body)(const lease *, void *), void *data) {
  lease_request r = {.call = call, .size = size, .body = body, .data = data};
  r.lease.memory_cap = pool.settings.memory_cap ? pool.settings.memory_cap : INT64_MAX / 4;
  call->status = gpu_start(call->may_decline);
  if (call->status == GPU_OK)
    guard_run(run_leased, abandon, &r);
}

/* A child makes its own connections, perhaps to another server. */
static void in_child(void) {
  for (channel *c = pool.channels; c < pool.channels + CHANNELS; c++) {
    if (c->inode || c->mailbox)
      channel_forget(c);
    if (c->lock.holder)
      c->lock.holder = 0;
  }
  pool.starting = pool.texts = (lock){};
  pool.waiters = 0;
}

void gpu_configure(const gpu_settings *settings) {
  pool.settings = *settings;
  pool.channels[0].keeps_matrices = true;
  servers_configure();
  pthread_atfork(nullptr, nullptr, in_child);
}
