#include "gpu/level3/blocking.h"
#include "gpu/memory/pack.h"
#include "gpu/tuning.h"

#include <assert.h>
#include <math.h>

enum {
  FEWEST_SLOTS = 3,  /* what one step can need of one pool */
  STREAM_SLOTS = 16, /* enough for tiles that are used once to stay ahead of the computation */
  SMALLEST_EDGE = 8,
  EFFICIENT_EDGE = 1536, /* below these, halving a tile costs more than it saves in traffic */
  TOLERABLE_EDGE = 512,
};

/* The block near `wanted` that cuts `extent` into even parts, a multiple of the kernels' tiles. */
static int64_t even_block(int64_t extent, int64_t wanted) {
  const int64_t parts = max64(1, (extent + wanted * 3 / 4) / wanted);
  const int64_t block = ceil_div(extent, parts);
  return min64(extent, round_up(block, block >= 512 ? 128 : 16));
}

/* Whether both factors are one matrix, which then goes up once if they are cut alike. */
static bool has_same_operand(const blas_op *o) {
  return !op_shaped_factor(o) && view_same_storage(&o->a, &o->b);
}

static bool is_a_times_a(const blas_op *o) {
  return has_same_operand(o) && !o->a.trans == !o->b.trans;
}

/* The elements in an output tile. */
static int64_t tile_area(const blas_op *o, int64_t largest, tiling style) {
  const int64_t bytes = (int64_t)fmin(op_bytes_read(o) + op_bytes_written(o), 1e18);
  if (style == TILES_FEWEST)
    return min64(max64(bytes / tuning.parts, tuning.crowded_tile), largest) / o->c.size;
  if (is_a_times_a(o))
    return clamp64(bytes / tuning.squaring_parts, tuning.squaring_min, largest) / o->c.size;
  const int64_t parts = op_shaped_factor(o)      ? tuning.shaped_parts
                        : style == TILES_BUILTIN ? tuning.builtin_parts
                                                 : tuning.parts;
  const int64_t least = clamp64(bytes / tuning.shaped_parts, tuning.tile_min, tuning.tile_enough);
  return max64(min64(bytes / parts, largest), least) / o->c.size;
}

/* The m and n of an output tile. */
static blocks outline(const blas_op *o, int64_t area, tiling style) {
  const int64_t m = op_m(o), n = op_n(o), k = op_k(o);
  const bool square_c = o->c.shape != SHAPE_FULL || has_same_operand(o);
  const bool square_m = o->a.shape != SHAPE_FULL || square_c,
             square_n = o->b.shape != SHAPE_FULL || square_c;
  if (o->kind == OP_SOLVE && o->batch == 1) {
    /* The fewer the lines of tiles, the more each is cut, so that copying still overlaps. */
    const int64_t lines = (square_m ? n : m) / tuning.solve_width + 1;
    const int64_t order = even_block(
        k, clamp64(max64(k / 4, k * min64(lines, 6) / 6), tuning.solve_min, tuning.solve_max));
    const int64_t width = max64(tuning.solve_width, area / order);
    return (blocks){.m = square_m ? order : even_block(m, width),
                    .n = square_n ? order : even_block(n, width)};
  }
  const int64_t tallness = square_m || square_n     ? 1
                           : style == TILES_BUILTIN ? tuning.builtin_tallness
                                                    : tuning.tile_tallness;
  const int64_t edge = (int64_t)sqrt((double)(area * tallness));
  /* A side that is shorter than the edge leaves its share of the area to the other. */
  const int64_t rows = even_block(m, square_m ? edge : max64(edge, area / n));
  return (blocks){.m = rows, .n = even_block(n, square_n ? edge : max64(1, area / rows))};
}

static blocks preferred_blocks(const blas_op *o, int64_t largest, tiling style) {
  const int64_t m = op_m(o), n = op_n(o), k = op_k(o), area = tile_area(o, largest, style);
  blocks b = outline(o, area, style);
  while (b.m * b.n * o->c.size > largest) {
    int64_t *longer = b.m > b.n ? &b.m : &b.n;
    *longer -= 128;
  }
  if (has_same_operand(o))
    b.m = b.n = min64(b.m, b.n);
  b.k = o->a.shape != SHAPE_FULL || is_a_times_a(o) ? b.m
        : o->b.shape != SHAPE_FULL ? b.n
                                   : even_block(k, max64(1, area * tuning.depth / max64(b.m, b.n)));
  const bool whole = b.m == m && b.n == n && b.k == k;
  b.batch = whole ? clamp64(area / max64(m * n, max64(m, n) * k / 2), 1, o->batch) : 1;
  return b;
}

int64_t plan_device_bytes(const plan *p) {
  int64_t bytes = 0;
  for (role r = 0; r < ROLES; r++)
    bytes += p->pools[r].slots * p->pools[r].slot_bytes;
  return bytes;
}

/* Gives the factors room for so many panels, a panel being all that one output needs
 * of a factor. */
static bool try_pools(plan *p, int64_t band, int64_t panels_a, int64_t panels_b, int64_t spare,
                      int64_t budget) {
  const blas_op *o = &p->op;
  const blocks b = p->block;
  const int64_t size = o->c.size, panel = p->tiles_k * (o->kind == OP_RANK2 ? 2 : 1);
  const int64_t passes = ceil_div(o->batch, b.batch), mt = p->tiles_m, nt = p->tiles_n;
  const int64_t triangle = p->tiles_k * (p->tiles_k + 1) / 2;
  const int64_t all_a = o->a.shape != SHAPE_FULL ? triangle : mt * panel;
  const int64_t all_b = o->b.shape != SHAPE_FULL ? triangle : nt * panel;
  p->band = band;
  p->pools[ROLE_A] = (pool_size){min64(min64(panels_a * panel, all_a) + spare, all_a * passes),
                                 pack_bound(b.m * b.k * b.batch * size)};
  p->pools[ROLE_B] = (pool_size){min64(min64(panels_b * panel, all_b) + spare, all_b * passes),
                                 pack_bound(b.k * b.n * b.batch * size)};
  p->pools[ROLE_C] =
      (pool_size){min64(spare, mt * nt * passes), pack_bound(b.m * b.n * b.batch * size)};
  for (role r = 0; r < ROLES; r++)
    p->pool_of[r] = r;
  /* A solve's results are its later inputs, and a rank update's two factors are the same tiles. */
  if (o->kind == OP_SOLVE) {
    p->pool_of[ROLE_C] = o->a.shape == SHAPE_FULL ? ROLE_A : ROLE_B;
    p->pools[ROLE_C].slots = 0;
  } else if (!band && o->c.shape != SHAPE_FULL &&
             (o->kind == OP_RANK2 || view_same_storage(&o->a, &o->b))) {
    p->pool_of[ROLE_B] = ROLE_A;
    p->pools[ROLE_B].slots = 0;
  }
  return plan_device_bytes(p) <= budget;
}

/* Tries orders from the one that overlaps best to the one that needs least. The first two upload
 * each tile once. Bands keep their rows of a, and upload b again for each band.
 * Returns the elements of the factors that would be uploaded, or infinity if nothing fits. */
static double fit_pools(plan *p, int64_t budget) {
  const blas_op *o = &p->op;
  const int64_t mt = p->tiles_m, nt = p->tiles_n;
  /* The square grows until it meets one edge; beyond that, panels of the other side
   * are used once. */
  int64_t live_a = min64(mt, ceil_div(op_n(o), p->block.m) + 3);
  int64_t live_b = min64(nt, ceil_div(op_m(o), p->block.n) + 3);
  if (o->a.shape != SHAPE_FULL || (o->batch > 1 && view_is_shared(&o->a)))
    live_a = mt;
  else if (nt == 1)
    live_a = 0;
  if (o->b.shape != SHAPE_FULL || (o->batch > 1 && view_is_shared(&o->b)))
    live_b = nt;
  else if (mt == 1)
    live_b = 0;
  const double a = (double)op_m(o) * (double)op_k(o), b = (double)op_k(o) * (double)op_n(o);
  if (try_pools(p, 0, live_a, live_b, STREAM_SLOTS, budget) ||
      try_pools(p, 1, 1, nt, FEWEST_SLOTS, budget))
    return a + b;
  for (int64_t band = min64(mt, budget / (p->pools[ROLE_A].slot_bytes * p->tiles_k)); band; band--)
    if (try_pools(p, band, band, 1, FEWEST_SLOTS, budget))
      return a + b * (double)ceil_div(mt, band);
  return try_pools(p, 1, 0, 0, FEWEST_SLOTS, budget) ? a * (double)nt + b * (double)mt : INFINITY;
}

/* Smaller tiles pack a tight budget better, so they are taken while they save much traffic. Below
 * the size that keeps a GPU busy, they are taken only until something fits. */
bool plan_for_device(plan *p, const blas_op *o, int64_t budget, int64_t largest, tiling style) {
  assert(!op_is_trivial(o));
  double least = INFINITY;
  for (blocks b = preferred_blocks(o, largest, style);;) {
    plan candidate = plan_with_blocks(o, b);
    const double traffic = fit_pools(&candidate, budget);
    if (traffic < 0.9 * least) {
      least = traffic;
      *p = candidate;
    }
    b = candidate.block;
    int64_t *longest = b.k >= max64(b.m, b.n) ? &b.k : b.m > b.n ? &b.m : &b.n;
    const double passes = least / ((double)op_k(o) * (double)(op_m(o) + op_n(o)));
    if (isfinite(least) &&
        (passes < 1.001 || *longest < (passes < 3 ? EFFICIENT_EDGE : TOLERABLE_EDGE)))
      return true;
    if (b.batch > 1)
      b.batch /= 2;
    else if (*longest > SMALLEST_EDGE)
      *longest = round_up(*longest / 2, SMALLEST_EDGE);
    else
      return false;
  }
}
