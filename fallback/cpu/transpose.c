#include "fallback/cpu/transpose.h"

#include <string.h>

typedef float four __attribute__((vector_size(16)));

/* Interleaving the first two rows with the last two, twice over, transposes them. */
static void transpose_four(float *to, int64_t to_ld, const float *from, int64_t from_ld) {
  four rows[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++)
    memcpy(&rows[i], from + i * from_ld, sizeof(four));
#pragma GCC unroll 2
  for (int pass = 0; pass < 2; pass++) {
    const four a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    rows[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
    rows[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
    rows[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
    rows[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++)
    memcpy(to + i * to_ld, &rows[i], sizeof(four));
}

view transpose_into(char *buffer, const view *v) {
  const char *from = view_matrix(v, 0);
  const int64_t rows = v->cols, cols = v->rows, ld = v->ld;
  if (v->size == sizeof(float) && min64(rows, cols) >= 4) {
    /* The last block of a side overlaps the one before. */
    for (int64_t row = 0; row < rows; row += 4)
      for (int64_t column = 0; column < cols; column += 4) {
        const int64_t i = min64(row, rows - 4), j = min64(column, cols - 4);
        transpose_four((float *)buffer + i + j * rows, rows, (const float *)from + j + i * ld, ld);
      }
  } else
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = 0; j < cols; j++)
        if (v->size == sizeof(float))
          ((float *)buffer)[i + j * rows] = ((const float *)from)[j + i * ld];
        else
          ((double *)buffer)[i + j * rows] = ((const double *)from)[j + i * ld];
  return (view){.data = buffer, .rows = rows, .cols = cols, .ld = rows, .size = v->size};
}
