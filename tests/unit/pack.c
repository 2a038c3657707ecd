#include "gpu/memory/pack.h"
#include "tests/unit/unit.h"

#include <math.h>

enum { ROOM = 20000 };
static alignas(64) double host[ROOM], staged[ROOM];

static void in_pieces(void copy(const packed_tile *, int64_t, int64_t, char *),
                      const packed_tile *layout) {
  for (int64_t begin = 0, end; begin < layout->bytes; begin = end) {
    end = min64(layout->bytes, begin + 8 * between(1, 300));
    copy(layout, begin, end, (char *)staged + begin);
  }
}

static view random_tile(void) {
  const bool is_full = between(0, 1);
  const int64_t rows = between(1, 70), cols = is_full ? between(1, 70) : rows;
  view v = view_of(host + between(0, 7), rows, cols, rows + between(0, 1) * between(1, 9), TYPE_D);
  v.stride = v.ld * cols + between(0, 1) * 3;
  v.shape = is_full ? SHAPE_FULL : SHAPE_TRIANGULAR;
  v.upper = !is_full && between(0, 1);
  v.unit = !is_full && between(0, 1);
  return v;
}

/* Checks each referenced element of the packed tile, and marks it. */
static void check_packed(const view *tile, const view *packed, int64_t batch, bool *is_referenced) {
  for (int64_t member = 0; member < batch; member++)
    for (int64_t j = 0, i, end; j < tile->cols; j++)
      for (view_column(tile, j, &i, &end); i < end; i++) {
        const double *x = (const double *)view_matrix(tile, member) + i + j * tile->ld;
        CHECK(((const double *)view_matrix(packed, member))[i + j * packed->ld] == *x);
        is_referenced[x - host] = true;
      }
}

int main(void) {
  for (int turn = 0; turn < 1000; turn++) {
    bool is_referenced[ROOM] = {};
    const int64_t batch = between(1, 3);
    const view tile = random_tile();
    packed_tile layout = pack_layout(&tile, batch);
    const view packed = pack_view(&layout, &tile, (char *)staged);
    CHECK(layout.bytes <= pack_bound(tile.rows * tile.cols * batch * tile.size));
    for (int i = 0; i < ROOM; i++)
      host[i] = i + 1;
    in_pieces(pack_range, &layout);
    check_packed(&tile, &packed, batch, is_referenced);

    layout.range = &(number_range){.is_f64 = true};
    layout.beta = (double)between(0, 2);
    for (int i = 0; i < ROOM; i++)
      host[i] = 0.25;
    in_pieces(unpack_range, &layout);
    for (int i = 0; i < ROOM; i++)
      CHECK(host[i] == (is_referenced[i] ? i + 1 + layout.beta / 4 : 0.25));
  }

  const double values[] = {0x1p300, -INFINITY, NAN};
  for (int i = 0; i < COUNT_OF(values); i++) {
    const view column = view_of(host, 999, 1, 999, TYPE_D);
    packed_tile layout = pack_layout(&column, 1);
    number_range range = {.is_f64 = true};
    layout.range = &range;
    host[between(0, 998)] = values[i];
    in_pieces(pack_range, &layout);
    const double found = range_magnitude(&range, range.read);
    CHECK(isnan(values[i]) ? isnan(found)
                           : found >= fabs(values[i]) && found <= 2 * fabs(values[i]));
  }
}
