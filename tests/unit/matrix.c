/* Which views cover which, against a count of their elements. */
#include "tests/unit/unit.h"

enum { LD = 6, CELLS = LD * LD };
static double cells_in_memory[CELLS];

static view random_view(void) {
  const int64_t i = between(0, 2), j = between(0, 2);
  view v =
      view_of(cells_in_memory + i + j * LD, between(2, LD - i), between(2, LD - j), LD, TYPE_D);
  if (between(0, 2)) {
    v.rows = v.cols = min64(v.rows, v.cols);
    v.shape = SHAPE_TRIANGULAR;
    v.upper = between(0, 1);
    v.unit = between(0, 1);
  }
  return v;
}

static uint64_t cell_of(const view *v) { return 1ULL << ((double *)v->data - cells_in_memory); }

static uint64_t cells_of(const view *v) {
  uint64_t cells = 0;
  for (int64_t j = 0, i, end; j < v->cols; j++)
    for (view_column(v, j, &i, &end); i < end; i++)
      cells |= cell_of(v) << (i + j * LD);
  return cells;
}

int main(void) {
  int covered = 0;
  for (uint64_t trial = 0; trial < 200000; trial++) {
    const view whole = random_view(), part = random_view();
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
