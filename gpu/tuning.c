#include "gpu/tuning.h"

/* Measured on an H100 with 16 cores: see docs/performance.md. */
const tuning_table tuning = {
    .parts = 144,
    .tile_tallness = 2,
    .shaped_parts = 32,
    .squaring_parts = 16,
    .squaring_min = MIB(2),
    .builtin_parts = 48,
    .builtin_tallness = 4,
    .tile_min = KIB(512),
    .tile_max = MIB(32),
    .tile_enough = MIB(1),
    .crowded_tile = MIB(4),
    .solve_min = 256,
    .solve_max = 1024,
    .solve_width = 2560,
    .depth = 8,
    .chunks = 32,
    .chunk_min = MIB(1),
    .chunk_max = MIB(4),
    .piece_min = KIB(16),
    .piece_max = KIB(128),
    .prefetch = KIB(4),
    .upload_ring = MIB(32),
};
