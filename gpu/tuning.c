#include "gpu/tuning.h"

/* Measured on an H100 with 16 cores: see docs/performance.md. */
const tuning_table tuning = {
    .parts = 144,
    .tile_tallness = 2,
    .shaped_parts = 32,
    .coarse_parts = 48,
    .coarse_tallness = 4,
    .tile_min = MIB(1),
    .tile_max = MIB(32),
    .depth = 8,
    .chunks = 32,
    .chunk_min = MIB(1),
    .chunk_max = MIB(4),
    .piece_min = KIB(16),
    .piece_max = KIB(128),
    .prefetch = KIB(4),
    .upload_ring = MIB(32),
    .pinned = MIB(256),
    .threads = 14,
    .thread_share = KIB(64),
    .self_sufficient = 6,
    .spin_busy = 2000000,
    .spin_idle = 100000,
    .spin_guest = 500000000,
};
