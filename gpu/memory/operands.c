#include "gpu/memory/operands.h"
#include "gpu/memory/resident.h"

#include <assert.h>

/* The least that is asked for while other memory is in use, so that small matrices share it. */
static constexpr int64_t least_addition = MIB(1);

device_memory *memory_begin(channel *c, precision p) {
  device_memory *m = channel_scratch(c, sizeof *m);
  if (!m)
    return nullptr;
  m->channel = c;
  m->heap.count = 0;
  m->range = (number_range){.is_f64 = precision_is_double(p)};
  m->staging.link_bytes = 0;
  memset(m->residents, 0, sizeof m->residents);
  for (int buffer = 0; buffer < c->buffer_count; buffer++)
    if (c->buffers[buffer] && !c->owners[buffer])
      heap_free(&m->heap, buffer_address(buffer), c->buffers[buffer]);
  return m;
}

void memory_free_unused(device_memory *m) {
  channel *c = m->channel;
  for (int buffer = 0; buffer < c->buffer_count; buffer++)
    if (c->buffers[buffer] && heap_remove(&m->heap, buffer_address(buffer), c->buffers[buffer]))
      channel_free(c, buffer);
}

/* Buffers that are unused and too small are given back first, and then resident matrices. Growing
 * by a factor keeps a series of ever larger calls from allocating each time. */
bool memory_reserve(device_memory *m, int64_t bytes) {
  channel *c = m->channel;
  bytes = round_up(bytes, HEAP_ALIGNMENT);
  if (bytes <= heap_largest_hole(&m->heap))
    return true;
  const int64_t before = channel_held(c), budget = channel_budget(c);
  if (bytes > budget)
    return false;
  memory_free_unused(m);
  while (channel_held(c) + bytes > budget && resident_evict(m)) {
  }
  const int64_t in_use = channel_held(c);
  const int64_t wanted = in_use ? least_addition : min64(2 * before, bytes + bytes / 4);
  int64_t size = max64(bytes, min64(wanted, budget - in_use) / HEAP_ALIGNMENT * HEAP_ALIGNMENT);
  char *address = channel_allocate(c, size);
  if (!address && size > bytes)
    address = channel_allocate(c, size = bytes);
  if (address)
    heap_free(&m->heap, address, size);
  return address != nullptr;
}

bool operand_acquire(device_memory *m, operand *o, const view *host, int64_t batch,
                     operand_access access, int64_t room) {
  assert(!view_is_empty(host) && (access == ACCESS_WRITE || staging_can_upload(&m->staging)));
  const bool may_borrow = access == ACCESS_BORROW && (batch == 1 || view_is_shared(host));
  const view copy = may_borrow ? resident_view(m, host) : (view){};
  if (copy.data) {
    *o = (operand){.layout = {.ld = copy.ld}, .address = copy.data};
    return true;
  }
  *o = (operand){.layout = pack_layout(host, batch)};
  o->layout.range = host->type < TYPE_INT32 && access != ACCESS_READ_AGAIN ? &m->range : nullptr;
  o->bytes = max64(o->layout.bytes, room);
  if (!channel_require(m->channel, channel_is_ok(m->channel) && memory_reserve(m, o->bytes),
                       GPU_NO_MEMORY))
    return false;
  o->address = heap_allocate(&m->heap, o->bytes);
  if (access != ACCESS_WRITE)
    o->uploaded = staging_upload(&m->staging, &o->layout, o->address);
  return true;
}

bool operand_commit(device_memory *m, operand *o, bool is_whole, stream_role after, int64_t event) {
  const int64_t part = is_whole ? o->layout.bytes : staging_part(&m->staging, &o->layout);
  while (o->committed < o->layout.bytes) {
    const int64_t end = min64(o->committed + part, o->layout.bytes);
    if (!staging_download(&m->staging, &o->layout, o->address, o->committed, end, after, event))
      return false;
    o->committed = end;
  }
  return true;
}

void operand_release(device_memory *m, operand *o) {
  if (o->address && o->bytes)
    heap_free(&m->heap, o->address, o->bytes);
  o->address = nullptr;
}
