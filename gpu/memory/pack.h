/* The packed form of a tile, which is the same in staging and on the device, and the host copies
 * to and from it. Only referenced elements of the caller's memory are read or written. */
#pragma once

#include "core/ops/blas_op.h"

/* Finds the largest magnitude among the numbers that are packed, while they are in the cache. */
typedef struct {
  _Atomic uint32_t largest;
} max_abs;

typedef struct {
  max_abs *max_abs; /* or NULL */
  double beta;      /* unless 0, unpacking adds the image to beta times what the host holds */
  bool doubles;     /* whether the numbers that are added or surveyed are doubles */
  bool zero_filled; /* whether packing writes zeros in place of the unreferenced upper triangle */
  view host;        /* the tile, with matrices or columns that adjoin in memory merged */
  int64_t pitch;    /* bytes from one column of `host` to the next, in the image */
  int64_t bytes;
  int64_t ld, stride; /* of the tile as given, in the image, in elements */
} packed_tile;

packed_tile pack_layout(const view *tile, int64_t batch);

/* Room for the image of any tile with at most so many bytes of elements. */
int64_t pack_bound(int64_t bytes);

/* `tile`, as it lies in an image at `address`. */
view pack_view(const packed_tile *im, const view *tile, char *address);

/* Copy bytes [begin, end) of the image, of which `staged` holds the first. Both bounds are
 * multiples of the element size. A Hermitian diagonal arrives with its imaginary part zero. */
void pack_range(const packed_tile *im, int64_t begin, int64_t end, char *staged);
void unpack_range(const packed_tile *im, int64_t begin, int64_t end, char *staged);

/* Roughly the largest magnitude that the image's survey has found, or NaN if there was one. */
double pack_largest(const packed_tile *im);
