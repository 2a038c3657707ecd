#include "tools/problem/operands.h"
#include "core/host/arch.h"
#include "tools/problem/parallel.h"

#include <math.h>

enum { SEGMENT = 1 << 16 };

pattern operands_pattern(const operands *x, int matrix, int64_t member) {
  const problem *p = x->problem;
  const storage s = problem_storage(p, matrix);
  const bool tame = matrix == A && s.structure == TRIANGULAR;
  return (pattern){.storage = s,
                   .seed = random_mix(x->seed * MATRICES + (uint64_t)matrix) +
                           random_mix(s.stride ? (uint64_t)member : 0),
                   .scale = tame ? ldexp(1, -2 - ilogb((double)s.runs + 1) / 2) : 1,
                   .is_complex = problem_is_complex(p)};
}

typedef struct {
  const operands *operands;
  int matrix;
  int64_t runs, segments;
} filling;

#define FILL(type, parts)                                                                          \
  for (int64_t i = first; i < end; i++) {                                                          \
    const double complex value = pattern_value(values, i, run);                                    \
    ((type *)start)[(parts) * i + (parts) - 1] = (type)cimag(value);                               \
    ((type *)start)[(parts) * i] = (type)creal(value);                                             \
  }

ARCH_VECTORISED static void fill_run(void *restrict start, const pattern *restrict values,
                                     char precision, int64_t run, int64_t first, int64_t end) {
  if (precision == 's')
    FILL(float, 1)
  else if (precision == 'd')
    FILL(double, 1)
  else if (precision == 'c')
    FILL(float, 2)
  else
    FILL(double, 2)
}

static void fill_segments(int64_t begin, int64_t end, void *data) {
  const filling *f = data;
  const problem *p = f->operands->problem;
  pattern values = {};
  for (int64_t unit = begin, member = -1; unit < end; unit++) {
    const int64_t run = unit / f->segments % f->runs, from = unit % f->segments * SEGMENT;
    if (member != unit / f->segments / f->runs) {
      member = unit / f->segments / f->runs;
      values = operands_pattern(f->operands, f->matrix, member);
    }
    const storage *s = &values.storage;
    int64_t first, last;
    storage_run(s, run, &first, &last);
    fill_run(f->operands->base[f->matrix] + (member * s->stride + run * s->ld) * problem_element(p),
             &values, p->precision, run, first > from ? first : from,
             last < from + SEGMENT ? last : from + SEGMENT);
  }
}

void operands_fill(const operands *x) {
  const problem *p = x->problem;
  /* A gemm with alpha 0 goes to the provider as it is, and OpenBLAS 0.3.26 then
   * reads its factors. */
  const bool reads_factors = p->alpha != 0 || (problem_is(p, "gemm") && p->batching == SINGLE);
  for (int matrix = A; matrix < MATRICES; matrix++) {
    const storage s = problem_storage(p, matrix);
    const bool is_read =
        matrix == C ? p->beta != 0 || (p->in_place && p->alpha != 0) : reads_factors;
    filling f = {x, matrix, s.runs, (s.length + SEGMENT - 1) / SEGMENT};
    if (is_read)
      parallel_for(s.count * s.runs * f.segments,
                   (double)s.count * (double)s.runs * (double)s.length, fill_segments, &f);
  }
}
