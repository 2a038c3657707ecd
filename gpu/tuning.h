/* The block sizes of the pipeline, in one table. Sizes are in bytes unless they say otherwise. */
#pragma once

#include "core/host/intmath.h"

typedef struct {
  int64_t parts;         /* an output tile holds about 1 / parts of the bytes of a call */
  int64_t tile_tallness; /* rows for each column of a free tile: long runs copy faster */
  int64_t shaped_parts;  /* with a shaped factor, whose diagonal tiles are slow when small */
  int64_t squaring_parts, squaring_min;    /* for a times a, whose tiles are shallow */
  int64_t builtin_parts, builtin_tallness; /* for the built-in kernels, which need larger tiles */
  int64_t tile_min, tile_max;              /* bounds on an output tile */
  int64_t tile_enough;                     /* the lower bound, in all but the smallest calls */
  int64_t crowded_tile;                    /* the lower bound among many callers */
  /* In elements: the order of a solve's tiles, and their width. They are wide because the many
   * launches of a substitution cost the same at any width. */
  int64_t solve_min, solve_max, solve_width;
  int64_t depth;                /* an input tile may be this many times an output tile */
  int64_t chunks;               /* an upload carries about 1 / chunks of a call's input */
  int64_t chunk_min, chunk_max; /* bounds on one upload */
  int64_t piece_min, piece_max; /* bounds on what one thread copies at a time */
  int64_t prefetch;             /* how far ahead of a copy its source is fetched */
  int64_t upload_ring;          /* pinned memory for uploads */
} tuning_table;

extern const tuning_table tuning;
