#include "tools/problem/random.h"

#include <math.h>

enum { CLASSIC_ROUTINES = 9 };

static int64_t below(uint64_t *state, int64_t bound) {
  return (int64_t)(random_mix(*state += 0x9e3779b97f4a7c15U) % (uint64_t)bound);
}

static int64_t size_between(uint64_t *state, int64_t least, int64_t most) {
  return llround((double)least *
                 pow((double)most / (double)least, (double)below(state, 1000001) * 1e-6));
}

static problem draw(uint64_t *state, int among, int64_t least, int64_t most) {
  problem p = problem_blank();
  do {
    p.routine = &routines[below(state, among)];
    p.precision = "sdcz"[below(state, 4)];
  } while (p.routine->complex_only && !problem_is_complex(&p));
  p.side = "LR"[below(state, 2)];
  p.uplo = "LU"[below(state, 2)];
  p.diag = "NU"[below(state, 2)];
  p.trans[0] = "NTC"[below(state, 3)];
  p.trans[1] = "NTC"[below(state, 3)];
  if (problem_is_complex(&p) && p.trans[0] != 'N' && p.routine->c != GENERAL &&
      !problem_takes(&p, 'T'))
    p.trans[0] = p.routine->c == HERMITIAN ? 'C' : 'T';
  p.n = size_between(state, least, most);
  const bool square = !below(state, 3);
  p.m = square ? p.n : size_between(state, least, most);
  p.k = square ? p.n : size_between(state, least, most);
  p.beta = (double)below(state, 2);
  return p;
}

problem random_problem(uint64_t *state, int64_t least, int64_t most) {
  return draw(state, CLASSIC_ROUTINES, least, most);
}

/* Pads leading dimensions and strides, interleaves a batch, or shares an input. */
static void loosen(uint64_t *state, problem *p, int matrix) {
  const storage s = problem_storage(p, matrix);
  const int64_t paddings[] = {0, 0, 1, below(state, 40), 2100};
  p->ld[matrix] += paddings[below(state, 5)];
  p->stride[matrix] = p->ld[matrix] * s.runs + below(state, 2) * below(state, 50);
  if (p->batching == STRIDED && !below(state, 3)) {
    p->stride[matrix] = p->ld[matrix];
    p->ld[matrix] *= p->batch;
  } else if (matrix != C && !below(state, 4))
    p->stride[matrix] = 0;
}

problem random_awkward_problem(uint64_t *state, int64_t most) {
  const double complex scalars[] = {1, 1, -3, 0.5 + 2 * I, -1 + 0.25 * I, 2, 0};
  problem p = draw(state, routine_count, 1, most);
  p.alpha = scalars[below(state, below(state, 4) ? 6 : 7)];
  p.beta = below(state, 3) ? scalars[below(state, 7)] : 0;
  p.interface = below(state, INTERFACES);
  p.row_major = p.interface >= CBLAS && below(state, 2);
  p.k = below(state, 40) ? p.k : 0;
  if (p.routine->batches && below(state, 3)) {
    p.batching = below(state, 2) ? LISTED : STRIDED;
    const int64_t room = 4 * most * most / (p.m * p.n + (p.m + p.n) * (p.k + p.m + p.n));
    p.batch = size_between(state, 1, room < 3 ? 3 : room > 2000 ? 2000 : room);
  }
  const bool out_of_place = problem_is(&p, "trmm") && below(state, 2);
  problem_complete(&p);
  p.in_place &= !out_of_place;
  for (int matrix = A; matrix < MATRICES; matrix++)
    loosen(state, &p, matrix);
  if (p.in_place) {
    p.ld[B] = p.ld[C];
    p.stride[B] = p.stride[C];
  }
  problem_complete(&p);
  return p;
}
