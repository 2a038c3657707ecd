/* Which views cover which, against a count of their elements. */
#include "tests/unit/unit.h"

enum { LD = 6, CELLS = LD * LD };
static double storage[CELLS];

static view random_view(uint64_t *seed) {
  int64_t n[7];
  for (int i = 0; i < COUNT_OF(n); i++)
    n[i] = (int64_t)((*seed = hash_word(*seed, 1)) >> 40);
  const int64_t i = n[0] % 3, j = n[1] % 3, rows = 2 + n[2] % (LD - 1 - i);
  view v = view_of(storage + i + j * LD, rows, 2 + n[3] % (LD - 1 - j), LD, TYPE_D);
  if (n[4] % 3) {
    v.rows = v.cols = min64(v.rows, v.cols);
    v.shape = SHAPE_TRIANGULAR;
    v.upper = n[5] % 2;
    v.unit = n[6] % 2;
  }
  return v;
}

static uint64_t cell_of(const view *v) { return 1ULL << ((double *)v->data - storage); }

static uint64_t cells_of(const view *v) {
  uint64_t cells = 0;
  for (int64_t j = 0, i, end; j < v->cols; j++)
    for (view_column(v, j, &i, &end); i < end; i++)
      cells |= cell_of(v) << (i + j * LD);
  return cells;
}

int main(void) {
  uint64_t seed = 1;
  int covered = 0;
  for (uint64_t trial = 0; trial < 200000; trial++) {
    const view whole = random_view(&seed), part = random_view(&seed);
    const view sample = view_sample(&whole, trial), element = view_sample(&part, trial);
    const bool is_inside = !(cells_of(&part) & ~cells_of(&whole));
    covered += view_covers(&whole, &part);
    CHECK(is_inside || !view_covers(&whole, &part));
    CHECK(part.shape != SHAPE_FULL || is_inside == view_covers(&whole, &part));
    CHECK(view_covers(&whole, &whole) && cell_of(&sample) & cells_of(&whole));
    CHECK(view_covers(&whole, &element) == !!(cell_of(&element) & cells_of(&whole)));
  }
  CHECK(covered > 5000);
}
