#include "shim/serve/svd_retry.h"

#include <stdlib.h>

static view widened(const view *v) {
  return (view){.rows = v->rows, .cols = v->cols, .ld = v->rows, .size = (uint8_t)(2 * v->size)};
}

task widen_task(const task *narrow) {
  return (task){.kind = narrow->kind,
                .precision = precision_is_complex(narrow->precision) ? PRECISION_Z : PRECISION_D,
                .a = widened(&narrow->a),
                .u = widened(&narrow->u),
                .vt = widened(&narrow->vt),
                .values = widened(&narrow->values)};
}

static void convert(const view *wide, const view *narrow, bool widening) {
  const int64_t count = narrow->rows * narrow->size / (int64_t)sizeof(float);
  for (int64_t j = 0; j < narrow->cols; j++) {
    float *singles = (float *)(narrow->data + j * narrow->ld * narrow->size);
    double *doubles = (double *)wide->data + j * count;
    for (int64_t i = 0; i < count; i++)
      if (widening)
        doubles[i] = singles[i];
      else
        singles[i] = (float)doubles[i];
  }
}

bool widen_begin(task *wide, const task *narrow) {
  view *views[] = {&wide->a, &wide->u, &wide->vt, &wide->values};
  int64_t offsets[5] = {0};
  for (int i = 0; i < 4; i++)
    offsets[i + 1] = offsets[i] + views[i]->rows * views[i]->cols * views[i]->size;
  char *memory = malloc((size_t)offsets[4]);
  if (!memory)
    return false;
  for (int i = 0; i < 4; i++)
    views[i]->data = memory + offsets[i];
  convert(&wide->a, &narrow->a, true);
  return true;
}

void widen_end(const task *wide, const task *narrow, bool has_results) {
  if (has_results) {
    convert(&wide->u, &narrow->u, false);
    convert(&wide->vt, &narrow->vt, false);
    convert(&wide->values, &narrow->values, false);
  }
  free(wide->a.data);
}
