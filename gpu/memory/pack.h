/* The packed form of a tile, which is the same in staging and on the device, and the host copies
 * to and from it. Only referenced elements of the caller's memory are read or written. */
#pragma once

#include "core/ops/matrix.h"

/* What packing and unpacking notice of the numbers that pass through them. */
typedef struct {
  bool is_f64;
  _Atomic uint16_t read, written; /* the top 16 bits of the largest magnitude, which NaN exceeds */
  _Atomic int fp_flags;           /* that adding beta times the host's numbers has raised */
} number_range;

/* Roughly the magnitude that `read` or `written` stands for. */
double range_magnitude(const number_range *range, uint16_t top_bits);

typedef struct {
  view host;     /* the tile, with matrices or columns that adjoin in memory merged */
  int64_t pitch; /* bytes from one column of `host` to the next, once packed */
  int64_t bytes;
  int64_t ld, stride;  /* of the tile as given, once packed, in elements */
  number_range *range; /* or nullptr, unless there is a beta */
  double beta;         /* unless 0, unpacking adds the tile to beta times what the host holds */
} packed_tile;

packed_tile pack_layout(const view *tile, int64_t batch);

/* Room for any packed tile that has at most so many bytes of elements. */
int64_t pack_bound(int64_t bytes);

/* `tile`, as it lies when packed at `address`. */
view pack_view(const packed_tile *layout, const view *tile, char *address);

/* Copy bytes [begin, end) of the packed tile, of which `staged` holds the first. Both bounds are
 * multiples of the element size. A Hermitian diagonal arrives with its imaginary part zero. */
void pack_range(const packed_tile *layout, int64_t begin, int64_t end, char *staged);
void unpack_range(const packed_tile *layout, int64_t begin, int64_t end, char *staged);
