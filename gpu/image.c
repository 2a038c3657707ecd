#include "gpu/image.h"
#include "gpu/tuning.h"

#include <immintrin.h>
#include <string.h>

enum {
  LINE = 64,
  PADDED_FROM = 1024, /* columns this long start on a cache line, for at most 1/16 more bytes */
};

int64_t image_bound(int64_t bytes) { return round_up(bytes + bytes / (PADDED_FROM / LINE), 256); }

image image_of(const view *tile, int64_t batch) {
  view host = *tile;
  int64_t count = view_is_shared(tile) ? 1 : batch;
  const bool mergeable = count > 1 && !tile->list && tile->shape == SHAPE_FULL;
  const bool interleaved = mergeable && tile->stride == tile->rows && tile->ld >= tile->rows * count;
  if (interleaved || (mergeable && tile->stride == tile->ld * tile->cols)) {
    *(interleaved ? &host.rows : &host.cols) *= count;
    count = 1;
  }
  const int64_t run = host.rows * host.size;
  image im = {.pitch = run < PADDED_FROM ? run : round_up(run, LINE)};
  im.bytes = im.pitch * host.cols * count;
  im.ld = im.pitch / host.size;
  im.stride = view_is_shared(tile) ? 0 : interleaved ? tile->rows : im.ld * tile->cols;
  if (host.shape == SHAPE_FULL && host.ld == host.rows && im.pitch == run) {
    im.pitch *= host.cols;
    host.rows *= host.cols;
    host.cols = 1;
  }
  im.host = host;
  return im;
}

view image_view(const image *im, const view *tile, char *address) {
  view v = *tile;
  v.data = address;
  v.list = NULL;
  v.offset = 0;
  v.ld = im->ld;
  v.stride = im->stride;
  return v;
}

/* Copies whole lines past the cache: that saves reading each one before it is overwritten. `next` is
 * the run that follows, fetched ahead because the hardware cannot guess where it starts. */
#define LINES(NAME, TARGET, BODY) \
__attribute__((target(TARGET))) static void NAME(char *to, const char *from, int64_t bytes, const char *next) { \
  const int64_t ahead = min64(tuning.x_prefetch, bytes); \
  for (int64_t at = 0; at < bytes; at += LINE) { \
    if (ahead) _mm_prefetch(at + ahead < bytes ? from + at + ahead : next + at + ahead - bytes, _MM_HINT_T1); \
    BODY; } }
LINES(lines0, "avx512f", _mm512_store_si512(to + at, _mm512_loadu_si512(from + at)))
LINES(lines1, "sse2", for (int i = 0; i < 64; i += 16) _mm_stream_si128((__m128i *)(to + at + i), _mm_loadu_si128((const __m128i *)(from + at + i))))
LINES(lines2, "avx2", for (int i = 0; i < 64; i += 32) _mm256_stream_si256((__m256i *)(to + at + i), _mm256_loadu_si256((const __m256i *)(from + at + i))))
LINES(lines3, "avx512f", _mm512_stream_si512((void*)(to + at), _mm512_loadu_si512(from + at)))

static void copy_run(char *to, const char *from, int64_t bytes, const char *next, bool packing) {
  const int64_t head = min64(bytes, (int64_t)(-(uintptr_t)to % LINE));
  const int64_t body = bytes < 4 * LINE ? 0 : (bytes - head) / LINE * LINE;
  if (!body) {
    memcpy(to, from, (size_t)bytes);
    return;
  }
  memcpy(to, from, (size_t)head);
  int v = tuning.x_copy; if (v == 0 && !packing) v = 3;
  (v == 0 ? lines0 : v == 1 ? lines1 : v == 2 ? lines2 : lines3)(to + head, from + head, body, next);
  memcpy(to + head + body, from + head + body, (size_t)(bytes - head - body));
}

static void copy_range(const image *im, int64_t begin, int64_t end, char *staged, bool packing) {
  const view *v = &im->host;
  const int64_t size = v->size, step = v->ld * size;
  int64_t column = begin / im->pitch, member = column / v->cols, j = column % v->cols;
  for (int64_t top = column * im->pitch; top < end; top += im->pitch) {
    int64_t first, last;
    view_column(v, j, &first, &last);
    first = max64(first * size, begin - top);
    last = min64(last * size, end - top);
    if (first < last) {
      char *host = view_matrix(v, member) + j * step + first, *packed = staged + (top + first - begin);
      char *to = packing ? packed : host;
      if (packing)
        copy_run(to, host, last - first, host + step, true);
      else
        copy_run(to, packed, last - first, packed + im->pitch, false);
      if (v->shape == SHAPE_HERMITIAN && first <= j * size && j * size < last)
        memset(to + (j * size - first) + size / 2, 0, (size_t)size / 2);
    }
    if (++j == v->cols) {
      j = 0;
      member++;
    }
  }
  _mm_sfence();
}

void image_pack(const image *im, int64_t begin, int64_t end, char *staged) {
  copy_range(im, begin, end, staged, true);
}

void image_unpack(const image *im, int64_t begin, int64_t end, char *staged) {
  copy_range(im, begin, end, staged, false);
}
