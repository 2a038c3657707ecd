#include "gpu/memory/pack.h"
#include "core/host/tuning.h"

#include <emmintrin.h>
#include <stdatomic.h>
#include <string.h>

enum {
  LINE = 64,
  PADDED_FROM = 1024, /* columns this long start on a cache line, for at most 1/16 more bytes */
};

int64_t pack_bound(int64_t bytes) { return round_up(bytes + bytes / (PADDED_FROM / LINE), 256); }

packed_tile pack_layout(const view *tile, int64_t batch) {
  view host = *tile;
  int64_t count = view_is_shared(tile) ? 1 : batch;
  const bool mergeable = count > 1 && !tile->list && tile->shape == SHAPE_FULL;
  const bool interleaved =
      mergeable && tile->stride == tile->rows && tile->ld >= tile->rows * count;
  if (interleaved || (mergeable && tile->stride == tile->ld * tile->cols)) {
    *(interleaved ? &host.rows : &host.cols) *= count;
    count = 1;
  }
  const int64_t run = host.rows * host.size;
  packed_tile im = {.pitch = run < PADDED_FROM ? run : round_up(run, LINE)};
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

view pack_view(const packed_tile *im, const view *tile, char *address) {
  view v = *tile;
  v.data = address;
  v.list = NULL;
  v.offset = 0;
  v.ld = im->ld;
  v.stride = im->stride;
  return v;
}

/* Fetches the line that lies some way past `at` in a run, or in the `next` one, since the hardware
 * cannot guess where that starts. */
static inline void fetch_ahead(const char *run, int64_t bytes, const char *next, int64_t at) {
  at += min64(tuning.prefetch, bytes);
  _mm_prefetch(at < bytes ? run + at : next + at - bytes, _MM_HINT_T1);
}

/* Copies whole lines past the cache: that saves reading each one before it is overwritten. */
static void copy_run(char *to, const char *from, int64_t bytes, const char *next) {
  const int64_t head = min64(bytes, (int64_t)(-(uintptr_t)to % LINE));
  const int64_t end = bytes < 4L * LINE ? 0 : bytes - (bytes - head) % LINE;
  memcpy(to, from, (size_t)(end ? head : 0));
  for (int64_t at = head; at < end; at += LINE) {
    fetch_ahead(from, bytes, next, at);
    for (int64_t i = at; i < at + LINE; i += (int64_t)sizeof(__m128i))
      _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
  }
  memcpy(to + end, from + end, (size_t)(bytes - end));
}

static inline void add_numbers(char *restrict to, const char *restrict from, int64_t bytes,
                               double beta, bool doubles) {
  if (doubles)
    for (int64_t i = 0; i < bytes / 8; i++)
      ((double *)to)[i] = ((const double *)from)[i] + beta * ((double *)to)[i];
  else
    for (int64_t i = 0; i < bytes / 4; i++)
      ((float *)to)[i] = ((const float *)from)[i] + (float)beta * ((float *)to)[i];
}

/* to = from + beta to */
__attribute__((target_clones("avx2", "default"), optimize("O3"))) static void
add_run(const packed_tile *im, char *to, const char *from, int64_t bytes) {
  const char *next_to = to + im->host.ld * im->host.size, *next_from = from + im->pitch;
  const double beta = im->beta;
  const bool doubles = im->doubles;
  const int64_t end = bytes - bytes % LINE;
  for (int64_t at = 0; at < end; at += LINE) {
    fetch_ahead(to, bytes, next_to, at);
    fetch_ahead(from, bytes, next_from, at);
    add_numbers(to + at, from + at, LINE, beta, doubles);
  }
  add_numbers(to + end, from + end, bytes - end, beta, doubles);
}

/* Magnitudes order as their bits do, and the upper 32 bits of a double hold its exponent. */
__attribute__((target_clones("avx2", "default"), optimize("O3"))) static uint32_t
largest_in(const char *from, int64_t bytes, bool doubles, uint32_t largest) {
  const uint32_t *words = (const uint32_t *)from;
  if (doubles)
    for (int64_t i = 0; i < bytes / 8; i++) {
      const uint32_t magnitude = (uint32_t)(((const uint64_t *)from)[i] >> 32) & INT32_MAX;
      largest = magnitude > largest ? magnitude : largest;
    }
  else
    for (int64_t i = 0; i < bytes / 4; i++)
      largest = (words[i] & INT32_MAX) > largest ? words[i] & INT32_MAX : largest;
  return largest;
}

static void copy_range(const packed_tile *im, int64_t begin, int64_t end, char *staged,
                       bool packing) {
  const view *v = &im->host;
  const int64_t size = v->size, step = v->ld * size;
  int64_t column = begin / im->pitch, member = column / v->cols, j = column % v->cols;
  uint32_t largest = 0;
  for (int64_t top = column * im->pitch; top < end; top += im->pitch) {
    int64_t first, last;
    view_column(v, j, &first, &last);
    first = max64(first * size, begin - top);
    last = min64(last * size, end - top);
    if (packing && im->zero_filled && min64(first, end - top) > max64(0, begin - top))
      memset(staged + max64(top - begin, 0), 0,
             (size_t)(min64(first, end - top) - max64(0, begin - top)));
    if (first < last) {
      char *host = view_matrix(v, member) + j * step + first,
           *packed = staged + (top + first - begin);
      char *to = packing ? packed : host;
      if (packing)
        copy_run(to, host, last - first, host + step);
      else if (im->beta != 0)
        add_run(im, to, packed, last - first);
      else
        copy_run(to, packed, last - first, packed + im->pitch);
      if (packing && im->max_abs)
        largest = largest_in(host, last - first, im->doubles, largest);
      if (v->shape == SHAPE_HERMITIAN && first <= j * size && j * size < last)
        memset(to + (j * size - first) + size / 2, 0, (size_t)size / 2);
    }
    if (++j == v->cols) {
      j = 0;
      member++;
    }
  }
  _mm_sfence();
  for (uint32_t seen = 0; largest > seen;)
    if (atomic_compare_exchange_weak(&im->max_abs->largest, &seen, largest))
      break;
}

void pack_range(const packed_tile *im, int64_t begin, int64_t end, char *staged) {
  copy_range(im, begin, end, staged, true);
}

/* Any thread may be adding, and each must round as the GPU does, and keep its own flags. */
void unpack_range(const packed_tile *im, int64_t begin, int64_t end, char *staged) {
  const unsigned control = _mm_getcsr();
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST);
  copy_range(im, begin, end, staged, false);
  _mm_setcsr(control);
}

double pack_largest(const packed_tile *im) {
  const union {
    uint32_t words[2];
    float singles[2];
    double f64;
  } bits = {{0, im->max_abs->largest}};
  return im->doubles ? bits.f64 : bits.singles[1];
}
