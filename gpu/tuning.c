#include "gpu/tuning.h"

/* Measured on an H100 with 16 cores: see docs/performance.md. */
tuning_table tuning = {
    .parts = 48,
    .tile_min = KIB(512),
    .tile_max = MIB(32),
    .tile_tallness = 1,
    .depth = 4,
    .chunks = 32,
    .chunk_min = KIB(512),
    .chunk_max = MIB(4),
    .piece_min = KIB(32),
    .piece_max = KIB(128),
    .upload_ring = MIB(32),
    .pinned = MIB(256),
    .threads = 16,
    .spin_busy = 2000000,
    .spin_idle = 100000,
    .x_copy = 2, .x_prefetch = 2048, .x_prefault = 1, .x_help = 4, .x_down = 0,
};
__attribute__((visibility("default"))) void *offblas_tuning(void) { return &tuning; }
