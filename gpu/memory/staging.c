#include "gpu/memory/staging.h"
#include "gpu/tuning.h"

#include <math.h>

enum {
  TILES_IN_RING = 3, /* one arriving, one being unpacked, and one to spare */
  RING_ALIGNMENT = 4096,
  STRIP_BYTES = 256 << 10, /* a triangle crosses in strips of about this size or more */
  STRIPS = 8,
};

static int64_t upload_ring_limit(int64_t most_pinned) {
  return min64(tuning.upload_ring, most_pinned / 4 / RING_ALIGNMENT * RING_ALIGNMENT);
}

int64_t staging_largest_tile(int64_t most_pinned) {
  const int64_t room =
      (most_pinned - upload_ring_limit(most_pinned)) / TILES_IN_RING - RING_ALIGNMENT;
  return min64(tuning.tile_max, room - room / 16);
}

static void ring_begin(ring *r, char *base, int64_t bytes, int64_t first_event) {
  r->base = base;
  r->bytes = bytes;
  r->head = r->tail = r->begun = r->crossing = r->finished = 0;
  r->first_event = first_event;
}

void staging_begin(staging *s, channel *c, double bytes_in, double bytes_out, int64_t largest_out) {
  const int64_t most_pinned = c->most_pinned;
  const int64_t most_up = upload_ring_limit(most_pinned);
  const int64_t most_down =
      TILES_IN_RING * round_up(pack_bound(staging_largest_tile(most_pinned)), RING_ALIGNMENT);
  /* Among many callers, fewer and larger copies leave the driver more time for all. */
  const double chunks = c->is_crowded ? 2 : (double)tuning.chunks;
  const int64_t chunk = (int64_t)fmin(bytes_in / chunks, (double)tuning.chunk_max);
  s->channel = c;
  s->chunk_bytes = round_up(
      min64(max64(chunk, tuning.chunk_min), most_up / (c->is_crowded ? 2 : 4)), RING_ALIGNMENT);
  s->asked = s->cut = s->cut_bytes = s->chunks_asked = 0;

  const int64_t tile =
      round_up(largest_out ? largest_out : min64(2 * s->chunk_bytes, most_down / TILES_IN_RING),
               RING_ALIGNMENT);
  const int64_t up =
      min64(most_up, round_up((int64_t)fmin(bytes_in, 1e15) + 1, s->chunk_bytes) + s->chunk_bytes);
  const int64_t wanted_down = max64(TILES_IN_RING * tile, min64(most_down, tuning.upload_ring));
  const int64_t down = min64(wanted_down, (int64_t)fmin(bytes_out, 1e15) + tile);
  const bool is_pinned = channel_pin(c, up + down);
  ring_begin(&s->up, c->staging.base, up, c->recorded[STREAM_UP]);
  ring_begin(&s->down, is_pinned ? c->staging.base + up : nullptr, down, c->recorded[STREAM_DOWN]);
}

static staged_chunk *chunk_at(ring *r, int64_t number) {
  return &r->chunks[number % STAGING_QUEUE];
}

/* The next chunk, with room for [begin, end) of a tile, or nullptr if the ring is full. */
static staged_chunk *ring_take(ring *r, const packed_tile *layout, char *address, int64_t begin,
                               int64_t end) {
  if (r->begun == r->finished)
    r->head = r->tail = 0;
  const int64_t bytes = end - begin, to_edge = r->bytes - r->head % r->bytes;
  const int64_t start = r->head + (bytes > to_edge ? to_edge : 0);
  if (r->begun - r->finished == STAGING_QUEUE || start + bytes - r->tail > r->bytes)
    return nullptr;
  staged_chunk *p = chunk_at(r, r->begun++);
  p->layout = *layout;
  p->device = address;
  p->staged = r->base + start % r->bytes;
  p->begin = begin;
  p->end = end;
  p->piece = round_up(clamp64(bytes / POOL_COPYING_THREADS, tuning.piece_min, tuning.piece_max),
                      RING_ALIGNMENT);
  p->ring_end = r->head =
      start + min64(round_up(bytes, RING_ALIGNMENT), r->bytes - start % r->bytes);
  return p;
}

static void copy_piece(job *j, int64_t piece,
                       void copy(const packed_tile *, int64_t, int64_t, char *)) {
  const staged_chunk *p = (const staged_chunk *)j;
  const int64_t begin = p->begin + piece * p->piece;
  copy(&p->layout, begin, min64(begin + p->piece, p->end), p->staged + piece * p->piece);
}

static void pack_piece(job *j, int64_t piece) { copy_piece(j, piece, pack_range); }
static void unpack_piece(job *j, int64_t piece) { copy_piece(j, piece, unpack_range); }

static void post(work_queue l, staged_chunk *p) {
  pool_post(l, &p->job, l == QUEUE_PACK ? pack_piece : unpack_piece,
            ceil_div(p->end - p->begin, p->piece));
}

/* A single triangle that is large enough to repay several copies, each of some whole columns. */
static bool crosses_in_strips(const staging *s, const packed_tile *layout) {
  return layout->host.shape != SHAPE_FULL && layout->bytes == layout->pitch * layout->host.cols &&
         layout->bytes >= 2 * (int64_t)STRIP_BYTES && layout->pitch <= s->chunk_bytes;
}

static void post_copy(staging *s, const staged_chunk *p, bool up, int64_t at, int64_t width,
                      int64_t height) {
  channel *c = s->channel;
  channel_next(c, COMMAND_COPY, up ? STREAM_UP : STREAM_DOWN)->copy =
      (copy_command){p->device + at,  p->staged - c->staging.base + (at - p->begin),
                     p->layout.pitch, width,
                     height,          up};
  channel_post(c);
  s->link_bytes += width * height;
}

/* Queues a chunk's copy over the link, and its event. */
static void enqueue_copy(staging *s, const staged_chunk *p, bool up) {
  const view *v = &p->layout.host;
  const int64_t pitch = p->layout.pitch,
                strip = max64(v->cols / STRIPS, max64(1, STRIP_BYTES / pitch));
  const bool in_strips = crosses_in_strips(s, &p->layout);
  if (!in_strips)
    post_copy(s, p, up, p->begin, p->end - p->begin, 1);
  for (int64_t j = p->begin / pitch, end = p->end / pitch; in_strips && j < end; j += strip) {
    const int64_t columns = min64(strip, end - j), top = v->upper ? 0 : j / 16 * 16;
    const int64_t bottom = v->upper ? min64(j + columns, v->rows) : v->rows;
    if (top < bottom)
      post_copy(s, p, up, j * pitch + top * v->size, (bottom - top) * v->size, columns);
  }
  channel_record(s->channel, up ? STREAM_UP : STREAM_DOWN);
}

int64_t staging_part(const staging *s, const packed_tile *layout) {
  return round_up(ceil_div(layout->bytes, ceil_div(layout->bytes, s->chunk_bytes)),
                  crosses_in_strips(s, layout) ? layout->pitch : RING_ALIGNMENT);
}

int64_t staging_upload(staging *s, const packed_tile *layout, char *address) {
  s->waiting[s->asked % STAGING_QUEUE].layout = *layout;
  s->waiting[s->asked++ % STAGING_QUEUE].device = address;
  s->chunks_asked += ceil_div(layout->bytes, staging_part(s, layout));
  return s->up.first_event + s->chunks_asked;
}

bool staging_download(staging *s, const packed_tile *layout, char *address, int64_t begin,
                      int64_t end, stream_role after, int64_t event) {
  const staged_chunk *p = ring_take(&s->down, layout, address, begin, end);
  if (!p)
    return false;
  channel_await(s->channel, STREAM_DOWN, after, event);
  enqueue_copy(s, p, false);
  return true;
}

static bool start_packing(staging *s) {
  if (s->cut == s->asked)
    return false;
  const packed_tile *layout = &s->waiting[s->cut % STAGING_QUEUE].layout;
  const int64_t end = min64(s->cut_bytes + staging_part(s, layout), layout->bytes);
  staged_chunk *p =
      ring_take(&s->up, layout, s->waiting[s->cut % STAGING_QUEUE].device, s->cut_bytes, end);
  if (!p)
    return false;
  post(QUEUE_PACK, p);
  s->cut += end == layout->bytes;
  s->cut_bytes = end == layout->bytes ? 0 : end;
  return true;
}

static bool send_packed(staging *s) {
  staged_chunk *p = chunk_at(&s->up, s->up.crossing);
  if (s->up.crossing == s->up.begun || !job_is_done(&p->job))
    return false;
  enqueue_copy(s, p, true);
  s->up.crossing++;
  return true;
}

static bool ring_free(ring *r) {
  r->tail = chunk_at(r, r->finished++)->ring_end;
  return true;
}

static bool free_sent(staging *s) {
  ring *r = &s->up;
  return r->finished < r->crossing &&
         channel_completed(s->channel, STREAM_UP, r->first_event + r->finished + 1) && ring_free(r);
}

static bool start_unpacking(staging *s) {
  ring *r = &s->down;
  if (r->crossing == r->begun ||
      !channel_completed(s->channel, STREAM_DOWN, r->first_event + r->crossing + 1))
    return false;
  post(QUEUE_UNPACK, chunk_at(r, r->crossing++));
  return true;
}

static bool free_unpacked(ring *r) {
  return r->finished < r->crossing && job_is_done(&chunk_at(r, r->finished)->job) && ring_free(r);
}

bool staging_advance(staging *s) {
  if (!channel_is_ok(s->channel))
    return false;
  bool moved = send_packed(s);
  moved |= free_sent(s);
  while (start_packing(s))
    moved = true;
  moved |= start_unpacking(s);
  return free_unpacked(&s->down) || moved;
}

void staging_idle(staging *s, bool is_one_of_many) {
  const bool is_copying = s->up.crossing < s->up.begun || s->down.finished < s->down.crossing;
  if (pool_help())
    return;
  if (is_copying)
    pool_relax();
  else
    channel_wait(s->channel, is_one_of_many);
}

void staging_end(staging *s) {
  for (int64_t i = s->up.crossing; i < s->up.begun; i++)
    pool_finish(&chunk_at(&s->up, i)->job);
  while (s->down.finished < s->down.crossing) {
    pool_finish(&chunk_at(&s->down, s->down.finished)->job);
    ring_free(&s->down);
  }
}
