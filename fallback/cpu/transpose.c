#include "fallback/cpu/transpose.h"

#include <xmmintrin.h>

static void transpose_four(float *to, int64_t to_ld, const float *from, int64_t from_ld) {
  __m128 a = _mm_loadu_ps(from), b = _mm_loadu_ps(from + from_ld);
  __m128 c = _mm_loadu_ps(from + 2 * from_ld), d = _mm_loadu_ps(from + 3 * from_ld);
  _MM_TRANSPOSE4_PS(a, b, c, d);
  _mm_storeu_ps(to, a);
  _mm_storeu_ps(to + to_ld, b);
  _mm_storeu_ps(to + 2 * to_ld, c);
  _mm_storeu_ps(to + 3 * to_ld, d);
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
