#include "gpu/memory/staging.h"
#include "core/host/tuning.h"

#include <math.h>

enum {
  TILES_IN_RING = 3, /* one arriving, one being unpacked, and one to spare */
  RING_ALIGNMENT = 4096,
  STRIP_BYTES = 256 << 10, /* a triangle crosses in strips of about this size or more */
  STRIPS = 8,
};

static int64_t upload_ring_limit(int64_t most_pinned) {
  return min64(tuning.upload_ring, most_pinned / 4);
}

int64_t staging_largest_tile(int64_t most_pinned) {
  const int64_t room = (most_pinned - upload_ring_limit(most_pinned)) / TILES_IN_RING;
  return min64(tuning.tile_max, room - room / 8);
}

static void ring_begin(ring *r, const buffer *pinned, int64_t bytes, const stream *s) {
  r->base = pinned->base;
  r->bytes = bytes;
  r->head = r->tail = r->begun = r->crossing = r->finished = 0;
  r->first_event = s->recorded;
}

void staging_begin(staging *s, device *d, double bytes_in, double bytes_out, int64_t largest_out,
                   int64_t most_pinned) {
  const int64_t most_up = upload_ring_limit(most_pinned);
  const int64_t most_down =
      TILES_IN_RING * round_up(pack_bound(staging_largest_tile(most_pinned)), RING_ALIGNMENT);
  const int64_t chunk = (int64_t)fmin(bytes_in / (double)tuning.chunks, (double)tuning.chunk_max);
  s->device = d;
  s->chunk = round_up(min64(max64(chunk, tuning.chunk_min), most_up / 4), RING_ALIGNMENT);
  s->asked = s->cut = s->cut_bytes = s->chunks_asked = s->bytes_up = s->bytes_down = 0;

  const int64_t tile = round_up(
      largest_out ? largest_out : min64(2 * s->chunk, most_down / TILES_IN_RING), RING_ALIGNMENT);
  const int64_t up =
      min64(most_up, round_up((int64_t)fmin(bytes_in, 1e15) + 1, s->chunk) + s->chunk);
  const int64_t wanted_down = max64(TILES_IN_RING * tile, min64(most_down, most_up));
  const int64_t down = min64(wanted_down, (int64_t)fmin(bytes_out, 1e15) + tile);
  if ((up > d->pinned_up.bytes || down > d->pinned_down.bytes) && device_enter(d)) {
    device_pin(d, &d->pinned_up, up, most_up);
    device_pin(d, &d->pinned_down, down, most_down);
    device_leave(d);
  }
  ring_begin(&s->up, &d->pinned_up, up, &d->streams[STREAM_UP]);
  ring_begin(&s->down, &d->pinned_down, down, &d->streams[STREAM_DOWN]);
}

static staged_chunk *chunk_at(ring *r, int64_t number) {
  return &r->chunks[number % STAGING_QUEUE];
}

/* The next parcel, with room for [begin, end) of an image, or NULL if the ring is full. */
static staged_chunk *ring_take(ring *r, const packed_tile *im, char *address, int64_t begin,
                               int64_t end) {
  if (r->begun == r->finished)
    r->head = r->tail = 0;
  const int64_t bytes = end - begin, to_edge = r->bytes - r->head % r->bytes;
  const int64_t start = r->head + (bytes > to_edge ? to_edge : 0);
  if (r->begun - r->finished == STAGING_QUEUE || start + bytes - r->tail > r->bytes)
    return NULL;
  staged_chunk *p = chunk_at(r, r->begun++);
  p->packed_tile = *im;
  p->device = address;
  p->staged = r->base + start % r->bytes;
  p->begin = begin;
  p->end = end;
  p->piece =
      round_up(clamp64(bytes / tuning.threads, tuning.piece_min, tuning.piece_max), RING_ALIGNMENT);
  p->ring_end = r->head =
      start + min64(round_up(bytes, RING_ALIGNMENT), r->bytes - start % r->bytes);
  return p;
}

static void copy_piece(job *j, int64_t piece,
                       void copy(const packed_tile *, int64_t, int64_t, char *)) {
  const staged_chunk *p = (const staged_chunk *)j;
  const int64_t begin = p->begin + piece * p->piece;
  copy(&p->packed_tile, begin, min64(begin + p->piece, p->end), p->staged + piece * p->piece);
}

static void pack_piece(job *j, int64_t piece) { copy_piece(j, piece, pack_range); }
static void unpack_piece(job *j, int64_t piece) { copy_piece(j, piece, unpack_range); }

static void post(work_queue l, staged_chunk *p) {
  pool_post(l, &p->job, l == QUEUE_PACK ? pack_piece : unpack_piece,
            ceil_div(p->end - p->begin, p->piece));
}

/* A single triangle that is large enough to repay several copies. */
static bool crosses_in_strips(const packed_tile *im) {
  return im->host.shape != SHAPE_FULL && !im->zero_filled &&
         im->bytes == im->pitch * im->host.cols && im->bytes >= 2 * (int64_t)STRIP_BYTES;
}

/* Queues a parcel's copy over the link. Returns the bytes that cross. */
static int64_t enqueue_copy(device *d, const staged_chunk *p, bool up) {
  void *queue = d->streams[up ? STREAM_UP : STREAM_DOWN].handle;
  const packed_tile *im = &p->packed_tile;
  if (!crosses_in_strips(im)) {
    const size_t bytes = (size_t)(p->end - p->begin);
    if (up)
      DEVICE_CALL(d, upload, p->device + p->begin, p->staged, bytes, queue);
    else
      DEVICE_CALL(d, download, p->staged, p->device + p->begin, bytes, queue);
    return (int64_t)bytes;
  }
  const view *v = &im->host;
  const int64_t strip = max64(v->cols / STRIPS, STRIP_BYTES / im->pitch), end = p->end / im->pitch;
  int64_t crossed = 0;
  for (int64_t j = p->begin / im->pitch; j < end; j += strip) {
    const int64_t columns = min64(strip, end - j), top = v->upper ? 0 : j / 16 * 16;
    const int64_t width = ((v->upper ? j + columns : v->rows) - top) * v->size;
    const int64_t at = j * im->pitch + top * v->size;
    device_check(d,
                 d->vendor->copy_runs(p->device + at, (size_t)im->pitch,
                                      p->staged + (at - p->begin), (size_t)im->pitch, (size_t)width,
                                      (size_t)columns, up, queue),
                 "copy");
    crossed += width * columns;
  }
  return crossed;
}

int64_t staging_part(const staging *s, const packed_tile *im) {
  return round_up(ceil_div(im->bytes, ceil_div(im->bytes, s->chunk)),
                  crosses_in_strips(im) ? im->pitch : RING_ALIGNMENT);
}

int64_t staging_upload(staging *s, const packed_tile *im, char *address) {
  s->waiting[s->asked % STAGING_QUEUE].packed_tile = *im;
  s->waiting[s->asked++ % STAGING_QUEUE].device = address;
  s->chunks_asked += ceil_div(im->bytes, staging_part(s, im));
  return s->up.first_event + s->chunks_asked;
}

bool staging_download(staging *s, const packed_tile *im, char *address, int64_t begin, int64_t end,
                      stream_role after, int64_t event) {
  const staged_chunk *p = ring_take(&s->down, im, address, begin, end);
  if (!p)
    return false;
  device_await(s->device, STREAM_DOWN, after, event);
  s->bytes_down += enqueue_copy(s->device, p, false);
  device_record(s->device, STREAM_DOWN);
  return true;
}

static bool start_packing(staging *s) {
  if (s->cut == s->asked)
    return false;
  const packed_tile *im = &s->waiting[s->cut % STAGING_QUEUE].packed_tile;
  const int64_t end = min64(s->cut_bytes + staging_part(s, im), im->bytes);
  staged_chunk *p =
      ring_take(&s->up, im, s->waiting[s->cut % STAGING_QUEUE].device, s->cut_bytes, end);
  if (!p)
    return false;
  post(QUEUE_PACK, p);
  s->cut += end == im->bytes;
  s->cut_bytes = end == im->bytes ? 0 : end;
  return true;
}

static bool send_packed(staging *s) {
  staged_chunk *p = chunk_at(&s->up, s->up.crossing);
  if (s->up.crossing == s->up.begun || !job_is_done(&p->job))
    return false;
  s->bytes_up += enqueue_copy(s->device, p, true);
  device_record(s->device, STREAM_UP);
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
         device_completed(s->device, STREAM_UP, r->first_event + r->finished + 1) && ring_free(r);
}

static bool start_unpacking(staging *s) {
  ring *r = &s->down;
  if (r->crossing == r->begun ||
      !device_completed(s->device, STREAM_DOWN, r->first_event + r->crossing + 1))
    return false;
  post(QUEUE_UNPACK, chunk_at(r, r->crossing++));
  return true;
}

static bool free_unpacked(ring *r) {
  return r->finished < r->crossing && job_is_done(&chunk_at(r, r->finished)->job) && ring_free(r);
}

bool staging_advance(staging *s) {
  bool moved = send_packed(s);
  while (start_packing(s))
    moved = true;
  /* Sent parcels matter only as room, and asking about them costs a driver call. */
  if (s->cut < s->asked)
    moved |= free_sent(s);
  moved |= start_unpacking(s);
  return free_unpacked(&s->down) || moved;
}

void staging_end(staging *s) {
  for (int64_t i = s->up.crossing; i < s->up.begun; i++)
    pool_finish(&chunk_at(&s->up, i)->job);
  while (s->down.finished < s->down.crossing) {
    pool_finish(&chunk_at(&s->down, s->down.finished)->job);
    ring_free(&s->down);
  }
}
