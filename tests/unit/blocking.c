#include "gpu/level3/blocking.h"
#include "gpu/memory/pack.h"
#include "tests/unit/unit.h"

static int64_t random_size(void) { return between(1, 1L << between(0, 15)); }

static void check_tiles_fit(const plan *p, int64_t largest) {
  plan_cursor at = {};
  step s;
  for (int count = 0; count < 300 && plan_next(p, &at, &s); count++) {
    const view *tiles[ROLES] = {&s.op.a, &s.op.b, &s.op.c};
    for (role r = 0; r < ROLES; r++)
      CHECK(pack_layout(tiles[r], s.op.batch).bytes <= p->pools[p->pool_of[r]].slot_bytes);
    CHECK(view_bytes(&s.op.c, s.op.batch) <= (double)largest);
  }
}

int main(void) {
  plan p;
  for (int turn = 0; turn < 3000; turn++) {
    const int64_t m = random_size(), budget = KIB(64) << between(0, 20),
                  largest = MIB(1) << between(0, 5);
    blas_op o = product_of(m, random_size(), turn % 3 ? m : random_size());
    o.a.shape = (shape[]){SHAPE_FULL, SHAPE_SYMMETRIC, SHAPE_TRIANGULAR}[turn % 3];
    CHECK(plan_for_device(&p, &o, budget, largest, turn / 3 % 3));
    CHECK(plan_device_bytes(&p) <= budget);
    check_tiles_fit(&p, largest);
  }

  /* With room to spare, every input tile has a slot, so none is uploaded twice. */
  const blas_op square = product_of(4000, 4000, 4000);
  CHECK(plan_for_device(&p, &square, GIB(8), MIB(32), TILES_VENDOR));
  CHECK(p.tiles_m * p.tiles_n > 16 && p.pools[p.pool_of[ROLE_A]].slots >= p.tiles_m * p.tiles_k);
  CHECK(p.pools[p.pool_of[ROLE_B]].slots >= p.tiles_n * p.tiles_k);
  CHECK(!plan_for_device(&p, &square, 100, MIB(32), TILES_VENDOR));
}
