#include "gpu/memory/pack.h"
#include "core/host/arch.h"
#include "gpu/tuning.h"

#include <fenv.h>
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
  packed_tile layout = {.pitch = run < PADDED_FROM ? run : round_up(run, LINE)};
  layout.bytes = layout.pitch * host.cols * count;
  layout.ld = layout.pitch / host.size;
  layout.stride = view_is_shared(tile) ? 0 : interleaved ? tile->rows : layout.ld * tile->cols;
  if (host.shape == SHAPE_FULL && host.ld == host.rows && layout.pitch == run) {
    layout.pitch *= host.cols;
    host.rows *= host.cols;
    host.cols = 1;
  }
  layout.host = host;
  return layout;
}

view pack_view(const packed_tile *layout, const view *tile, char *address) {
  view v = *tile;
  v.data = address;
  v.list = nullptr;
  v.offset = 0;
  v.ld = layout->ld;
  v.stride = layout->stride;
  return v;
}

/* Fetches the line that lies some way past `at` in a run, or in the `next` one, since the hardware
 * cannot guess where that starts. */
static inline void fetch_ahead(const char *run, int64_t bytes, const char *next, int64_t at) {
  at += min64(tuning.prefetch, bytes);
  __builtin_prefetch(at < bytes ? run + at : next + at - bytes, 0, 2);
}

/* Magnitudes order as their bits do, and a number's top 16 bits hold its exponent. */
static int largest_in(const char *from, int64_t bytes, int number_size, int largest) {
  for (int64_t at = number_size - 2; at < bytes; at += number_size) {
    uint16_t top;
    memcpy(&top, from + at, sizeof top);
    largest = (top & INT16_MAX) > largest ? top & INT16_MAX : largest;
  }
  return largest;
}

/* Copies whole lines past the cache, which saves reading each one before it is overwritten. Returns
 * the greater of `largest` and the top bits of the largest number. */
static int copy_run(char *to, const char *from, int64_t bytes, const char *next, int number_size,
                    int largest) {
  const int64_t to_line = (int64_t)(-(uintptr_t)to % LINE);
  const int64_t head = bytes < 4L * LINE || to_line % number_size ? bytes : to_line;
  const int64_t end = bytes - (bytes - head) % LINE;
  const int16_t single = number_size == 4 ? INT16_MAX : 0;
  const arch_vector tops = {0, single, 0, INT16_MAX, 0, single, 0, INT16_MAX};
  arch_vector seen = {};
  memcpy(to, from, (size_t)head);
  for (int64_t at = head; at < end; at += LINE) {
    arch_vector v[4];
    fetch_ahead(from, bytes, next, at);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
      memcpy(&v[i], from + at + i * sizeof *v, sizeof *v);
      arch_stream(to + at + i * sizeof *v, v[i]);
    }
    seen = arch_max(
        seen, arch_max(arch_max(v[0] & tops, v[1] & tops), arch_max(v[2] & tops, v[3] & tops)));
  }
  memcpy(to + end, from + end, (size_t)(bytes - end));
  largest = (int)max64(max64(largest, max64(seen[1], seen[3])), max64(seen[5], seen[7]));
  return largest_in(from + end, bytes - end, number_size,
                    largest_in(from, head, number_size, largest));
}

/* Returns whether all that was added is finite, in which case its exponents are not all ones. */
static inline bool add_numbers(char *restrict to, const char *restrict from, int64_t bytes,
                               double beta, bool is_f64) {
  uint64_t carries = 0;
  if (is_f64)
    for (int64_t i = 0; i < bytes / 8; i++) {
      ((double *)to)[i] = ((const double *)from)[i] + beta * ((double *)to)[i];
      uint64_t bits;
      memcpy(&bits, from + 8 * i, 8);
      carries |= (bits & 0x7ff0000000000000U) + 0x0010000000000000U;
    }
  else {
    uint32_t narrow = 0;
    for (int64_t i = 0; i < bytes / 4; i++) {
      ((float *)to)[i] = ((const float *)from)[i] + (float)beta * ((float *)to)[i];
      uint32_t bits;
      memcpy(&bits, from + 4 * i, 4);
      narrow |= (bits & 0x7f800000U) + 0x00800000U;
    }
    carries = (uint64_t)narrow << 32;
  }
  return !(carries >> 63);
}

/* to = from + beta to. Returns whether all of `from` is finite. */
ARCH_VECTORISED static bool add_run(const packed_tile *layout, char *to, const char *from,
                                    int64_t bytes) {
  enum { STEP = 4 * LINE };
  const char *next_to = to + layout->host.ld * layout->host.size, *next_from = from + layout->pitch;
  const double beta = layout->beta;
  const bool is_f64 = layout->range && layout->range->is_f64;
  const int64_t end = bytes - bytes % STEP;
  bool is_finite = true;
  for (int64_t at = 0; at < end; at += STEP) {
    for (int64_t line = at; line < at + STEP; line += LINE) {
      fetch_ahead(to, bytes, next_to, line);
      fetch_ahead(from, bytes, next_from, line);
    }
    is_finite &= add_numbers(to + at, from + at, STEP, beta, is_f64);
  }
  return add_numbers(to + end, from + end, bytes - end, beta, is_f64) && is_finite;
}

/* Returns the top bits of the largest number. Of those that are added, only Inf and NaN count. */
static int copy_range(const packed_tile *layout, int64_t begin, int64_t end, char *staged,
                      bool packing) {
  const view *v = &layout->host;
  const int64_t size = v->size, step = v->ld * size, pitch = layout->pitch;
  const int number_size = layout->range && layout->range->is_f64 ? 8 : 4;
  int64_t column = begin / pitch, member = column / v->cols, j = column % v->cols;
  int largest = 0;
  for (int64_t top = column * pitch; top < end; top += pitch) {
    int64_t first, last;
    view_column(v, j, &first, &last);
    first = max64(first * size, begin - top);
    last = min64(last * size, end - top);
    if (first < last) {
      char *host = view_matrix(v, member) + j * step + first,
           *packed = staged + (top + first - begin);
      char *to = packing ? packed : host;
      if (packing)
        largest = copy_run(to, host, last - first, host + step, number_size, largest);
      else if (layout->beta == 0)
        largest = copy_run(to, packed, last - first, packed + pitch, number_size, largest);
      else if (!add_run(layout, to, packed, last - first))
        largest = largest_in(packed, last - first, number_size, largest);
      if (v->shape == SHAPE_HERMITIAN && first <= j * size && j * size < last)
        memset(to + (j * size - first) + size / 2, 0, (size_t)size / 2);
    }
    if (++j == v->cols) {
      j = 0;
      member++;
    }
  }
  arch_stream_fence();
  return largest;
}

static void raise_to(_Atomic uint16_t *maximum, int value) {
  for (uint16_t seen = *maximum; value > seen;)
    if (atomic_compare_exchange_weak(maximum, &seen, (uint16_t)value))
      break;
}

void pack_range(const packed_tile *layout, int64_t begin, int64_t end, char *staged) {
  const int largest = copy_range(layout, begin, end, staged, true);
  if (layout->range)
    raise_to(&layout->range->read, largest);
}

/* Any thread may be adding, and each must round as the GPU does, and keep its own flags. */
void unpack_range(const packed_tile *layout, int64_t begin, int64_t end, char *staged) {
  const arch_fp_state state = arch_fp_get();
  arch_fp_set(ARCH_FP_DEFAULT);
  const int largest = copy_range(layout, begin, end, staged, false);
  const int flags = arch_fp_flags(arch_fp_get()) & (FE_OVERFLOW | FE_INVALID);
  arch_fp_set(state);
  if (layout->range)
    raise_to(&layout->range->written, largest);
  if (layout->range && flags)
    layout->range->fp_flags |= flags;
}

double range_magnitude(const number_range *range, uint16_t top_bits) {
  const union {
    uint16_t parts[4];
    float f32[2];
    double f64;
  } bits = {{0, 0, 0, top_bits}};
  return range->is_f64 ? bits.f64 : bits.f32[1];
}
