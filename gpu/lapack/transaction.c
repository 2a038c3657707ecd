#include "gpu/lapack/transaction.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

view resident_place(resident *r, view like) {
  if (!like.rows || !like.cols)
    return like;
  const packed_tile im = pack_layout(&like, 1);
  char *address = r->device ? r->device->arena.base + r->used : NULL;
  r->used += round_up(im.bytes, 256);
  return pack_view(&im, &like, address);
}

static bool is_well(const resident *r) { return r->device->status == GPU_OK; }

static void advance(const resident *r) {
  if (!staging_advance(r->staging))
    pool_idle();
}

void resident_upload(resident *r, const view *to, const view *host) {
  device *d = r->device;
  if (!is_well(r))
    return;
  r->max_abs = (max_abs){0};
  packed_tile im = pack_layout(host, 1);
  im.max_abs = &r->max_abs;
  im.doubles = precision_is_double(r->precision);
  im.zero_filled = host->shape != SHAPE_FULL && to->shape == SHAPE_FULL;
  const int64_t event = staging_upload(r->staging, &im, to->data);
  while (is_well(r) && d->streams[STREAM_UP].recorded < event)
    advance(r);
  const double largest = pack_largest(&im), limit = im.doubles ? 0x1p400 : 0x1p40;
  if (device_fail(d, largest <= limit && (!largest || largest >= 1 / limit) ? GPU_OK : GPU_UNSUITED,
                  0, "the input's range"))
    device_await(d, STREAM_COMPUTE, STREAM_UP, event);
}

static int64_t piece_bytes(const packed_tile *im) {
  return round_up(ceil_div(im->bytes, JOB_MOST_PIECES), HUGE_PAGE);
}

static void copy_aside(job *j, int64_t piece) {
  const backup *b = (const backup *)j;
  const int64_t begin = piece * piece_bytes(&b->packed_tile);
  pack_range(&b->packed_tile, begin,
             min64(begin + piece_bytes(&b->packed_tile), b->packed_tile.bytes), b->copy + begin);
}

void resident_back_up(resident *r, const view *host) {
  backup *b = &r->backups[r->backup_count];
  if (!is_well(r))
    return;
  b->packed_tile = pack_layout(host, 1);
  b->copy = mmap(NULL, (size_t)b->packed_tile.bytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!device_fail(r->device, b->copy == MAP_FAILED ? GPU_NO_MEMORY : GPU_OK, 0, "mmap"))
    return;
  madvise(b->copy, (size_t)b->packed_tile.bytes, MADV_HUGEPAGE);
  pool_post(QUEUE_BACKGROUND, &b->job, copy_aside,
            ceil_div(b->packed_tile.bytes, piece_bytes(&b->packed_tile)));
  r->backup_count++;
}

/* The ring for downloads is idle until the commit. */
static void move_small(resident *r, char *host, char *address, int64_t pitch, int64_t width,
                       int64_t count, bool up) {
  device *d = r->device;
  void *queue = d->streams[STREAM_COMPUTE].handle;
  char *pinned = d->pinned_down.base;
  for (int64_t done = 0, runs; done < count && is_well(r); done += runs) {
    runs = min64(count - done, d->pinned_down.bytes / width);
    if (up)
      memcpy(pinned, host + done * width, (size_t)(runs * width));
    char *first = address + done * pitch;
    const size_t bytes = (size_t)(runs * width);
    const int code = pitch != width
                         ? d->vendor->copy_runs(first, (size_t)pitch, pinned, (size_t)width,
                                                (size_t)width, (size_t)runs, up, queue)
                     : up ? d->vendor->calls->upload(first, pinned, bytes, queue)
                          : d->vendor->calls->download(pinned, first, bytes, queue);
    if (device_check(d, code, "copy") && DEVICE_CALL(d, stream_finish, queue) && !up)
      memcpy(host + done * width, pinned, bytes);
  }
}

void resident_read(resident *r, void *host, char *address, int64_t pitch, int64_t width,
                   int64_t count) {
  move_small(r, host, address, pitch, width, count, false);
}

void resident_write(resident *r, const void *host, char *address, int64_t pitch, int64_t width,
                    int64_t count) {
  move_small(r, (char *)host, address, pitch, width, count, true);
}

void resident_result(resident *r, const view *host, int64_t batch, char *address) {
  if (is_well(r))
    r->results[r->result_count++] =
        (result){pack_layout(host, batch), address, device_record(r->device, STREAM_COMPUTE)};
}

static void download(resident *r, const result *x) {
  const int64_t part = staging_part(r->staging, &x->packed_tile);
  for (int64_t begin = 0; begin < x->packed_tile.bytes && is_well(r);)
    if (staging_download(r->staging, &x->packed_tile, x->address, begin,
                         min64(begin + part, x->packed_tile.bytes), STREAM_COMPUTE, x->event))
      begin += part;
    else
      advance(r);
}

void resident_commit(resident *r) {
  staging *s = r->staging;
  for (backup *b = r->backups; b < r->backups + r->backup_count; b++)
    pool_finish(&b->job);
  for (int i = 0; i < r->result_count; i++)
    download(r, &r->results[i]);
  while (is_well(r) && staging_committed(s) < s->down.begun)
    advance(r);
  staging_end(s);
  for (backup *b = r->backups; b < r->backups + r->backup_count; b++) {
    if (!is_well(r) && staging_committed(s))
      unpack_range(&b->packed_tile, 0, b->packed_tile.bytes, b->copy);
    munmap(b->copy, (size_t)b->packed_tile.bytes);
  }
}
