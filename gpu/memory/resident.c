#include "gpu/memory/resident.h"

/* The copies leave this part of the budget, and these buffers, to the calls themselves. */
enum { RESERVED_PART = 8 };
static_assert(MOST_KEPT + 64 <= CHANNEL_BUFFERS, "a call may need some dozens of buffers");

static void free_dropped(channel *c) {
  for (int buffer = 0; buffer < c->buffer_count; buffer++)
    if (c->owners[buffer] && !reuse_is_kept(c->owners[buffer]))
      channel_free(c, buffer);
}

static void drop(channel *c, known_matrix *k) {
  reuse_drop(k);
  free_dropped(c);
}

static bool is_admitted(const device_memory *m, const known_matrix *k) {
  for (int i = 0; i < CALL_MATRICES; i++)
    if (m->residents[i].source == k)
      return true;
  return false;
}

bool resident_evict(device_memory *m) {
  channel *c = m->channel;
  for (int buffer = c->buffer_count; buffer-- > 0;)
    if (c->owners[buffer] && !is_admitted(m, c->owners[buffer])) {
      drop(c, c->owners[buffer]);
      return true;
    }
  return false;
}

/* A copy never evicts another that is still in use, or a cycle of matrices that is larger than the
 * device would miss every time. */
static char *allocate_copy(device_memory *m, const known_matrix *k, int64_t bytes) {
  channel *c = m->channel;
  const int64_t budget = channel_budget(c);
  int64_t room = budget - budget / RESERVED_PART, places = MOST_KEPT;
  for (int buffer = 0; buffer < c->buffer_count; buffer++)
    if (c->owners[buffer]) {
      room -= c->buffers[buffer];
      places--;
    }
  for (int buffer = 0; buffer < c->buffer_count && (bytes > room || !places); buffer++)
    if (c->owners[buffer] && reuse_is_outdated(c->owners[buffer], k)) {
      room += c->buffers[buffer];
      places++;
      drop(c, c->owners[buffer]);
    }
  if (bytes > room || !places)
    return nullptr;
  if (channel_held(c) + bytes > budget)
    memory_free_unused(m);
  return channel_allocate(c, bytes);
}

typedef struct {
  device_memory *memory;
  packed_tile layout;
  char *address;
} upload;

static void run_upload(void *argument) {
  const upload *u = argument;
  channel *c = u->memory->channel;
  staging *s = &u->memory->staging;
  staging_begin(s, c, (double)u->layout.bytes, 0, 0);
  const int64_t uploaded = staging_upload(s, &u->layout, u->address);
  while (channel_is_ok(c) && !channel_completed(c, STREAM_UP, uploaded))
    if (!staging_advance(s))
      staging_idle(s, false);
  staging_end(s);
}

/* The top bits of each copy's largest number, as a number_range has them. */
static uint16_t largest[CHANNEL_BUFFERS];

/* Returns the new copy's buffer, or -1. The buffer gets its owner only once it is filled. */
static int make_copy(device_memory *m, known_matrix *k, int threads) {
  number_range range = {.is_f64 = m->range.is_f64};
  upload u = {m, pack_layout(reuse_view(k), 1), nullptr};
  u.layout.range = &range;
  u.address = allocate_copy(m, k, round_up(u.layout.bytes, HEAP_ALIGNMENT));
  if (!u.address)
    return -1;
  pool_scope(pool_threads_for(u.layout.bytes, threads, 1), run_upload, &u);
  if (!channel_is_ok(m->channel))
    return -1;
  const int buffer = buffer_of(u.address);
  largest[buffer] = range.read;
  m->channel->owners[buffer] = k;
  return buffer;
}

static int buffer_owned_by(const channel *c, const known_matrix *k) {
  int buffer = c->buffer_count - 1;
  while (buffer >= 0 && c->owners[buffer] != k)
    buffer--;
  return buffer;
}

/* A copy that has been lost is made again only by a call that references all of the matrix. */
static void admit(device_memory *m, gpu_call *call, int index) {
  channel *c = m->channel;
  const view *host = call->matrices[index];
  known_matrix *k = host ? reuse_find(host, call->starts_keeping == host) : nullptr;
  free_dropped(c);
  if (!k)
    return;
  int buffer = buffer_owned_by(c, k);
  const bool is_reused = buffer >= 0;
  if ((!is_reused || !call->needs_resident) && !reuse_vouch(k, host))
    buffer = -1;
  else if (!is_reused && view_covers(host, reuse_view(k)))
    buffer = make_copy(m, k, call->threads);
  if (buffer < 0) {
    drop(c, k);
    return;
  }
  m->residents[index] = (resident){k, host, buffer_address(buffer), is_reused};
  if (largest[buffer] > m->range.read)
    m->range.read = largest[buffer];
}

void resident_admit(device_memory *m, gpu_call *call) {
  if (!m->channel->keeps_matrices)
    return;
  reuse_sweep();
  free_dropped(m->channel); /* before any of them can be kept anew */
  for (int index = 0; index < CALL_MATRICES; index++)
    admit(m, call, index);
  for (resident *r = m->residents; r < m->residents + CALL_MATRICES; r++)
    if (r->source && !reuse_is_kept(r->source)) /* for the sake of a later one */
      *r = (resident){};
}

bool resident_confirm(device_memory *m) {
  bool has_any = false;
  for (resident *r = m->residents; r < m->residents + CALL_MATRICES; r++) {
    if (r->source && !reuse_vouch(r->source, r->host))
      *r = (resident){};
    has_any |= r->source != nullptr;
  }
  return has_any;
}

view resident_view(const device_memory *m, const view *host) {
  for (const resident *r = m->residents; r < m->residents + CALL_MATRICES; r++)
    if (r->source && view_covers(r->host, host)) {
      const view *whole = reuse_view(r->source);
      const packed_tile layout = pack_layout(whole, 1);
      const int64_t offset = (host->data - whole->data) / whole->size;
      return pack_view(&layout, host,
                       r->address +
                           (offset % whole->ld + offset / whole->ld * layout.ld) * whole->size);
    }
  return (view){};
}

void resident_account(const device_memory *m, gpu_call *call) {
  call->link_bytes += m->staging.link_bytes;
  for (const resident *r = m->residents; r < m->residents + CALL_MATRICES; r++)
    if (r->is_reused)
      call->reused_bytes += (int64_t)view_bytes(r->host, 1);
}
