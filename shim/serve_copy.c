/* NumPy transposes a matrix for LAPACK with one strided ?copy a row. Each element is then a cache
 * miss, and that can take far longer than the GPU's solve. Our threads share such copies out. */
#include "gpu/crew.h"
#include "shim/serve.h"
#include "shim/threads.h"

#include <string.h>

enum { SHORTEST = 2000, NARROWEST_STRIDE = 512, FEWEST_THREADS = 4, MOST_THREADS = 14 };

typedef struct {
  job job;
  const char *from;
  char *to;
  int64_t count, size, from_step, to_step;
  struct {
    _Alignas(64) _Atomic bool is_taken;
  } parts[MOST_THREADS];
} copy;

static _Atomic bool lapack_is_on_gpu;

/* The row that would continue this thread's transpose. After LAPACK, any may begin one. */
static _Thread_local uintptr_t next_row;

void serve_copy_note_lapack(bool on_gpu) {
  lapack_is_on_gpu = on_gpu;
  next_row = 0;
}

static inline void copy_elements(const copy *c, int64_t begin, int64_t end, size_t size) {
  const char *from = c->from;
  char *to = c->to;
  for (int64_t i = begin, from_step = c->from_step, to_step = c->to_step; i < end; i++)
    memcpy(to + i * to_step, from + i * from_step, size);
}

/* Adjoining rows share cache lines, so a thread keeps to the same columns if it can. */
static void copy_piece(job *j, int64_t piece) {
  static _Thread_local int64_t part;
  copy *c = (copy *)j;
  if (part >= j->pieces || atomic_exchange(&c->parts[part].is_taken, true))
    for (part = piece; atomic_exchange(&c->parts[part].is_taken, true);)
      part = (part + 1) % j->pieces;
  const int64_t begin = c->count * part / j->pieces, end = c->count * (part + 1) / j->pieces;
  if (c->size == 4)
    copy_elements(c, begin, end, 4);
  else if (c->size == 8)
    copy_elements(c, begin, end, 8);
  else
    copy_elements(c, begin, end, 16);
}

bool serve_copy(const binding *b, const call *c) {
  const int64_t size = precision_size(c->signature->precision);
  const int64_t count = call_integer(c, ARG_N),
                steps[] = {call_integer(c, ARG_LDA), call_integer(c, ARG_LDB)};
  if (count < SHORTEST || min64(steps[0], steps[1]) != 1 ||
      max64(steps[0], steps[1]) < NARROWEST_STRIDE)
    return false;
  copy work = {.from = (const char *)call_word(c, ARG_A),
               .to = (char *)call_word(c, ARG_B),
               .count = count,
               .size = size,
               .from_step = steps[0] * size,
               .to_step = steps[1] * size};

  /* Only in a run of adjoining rows, where the threads stay awake, and only while LAPACK's work is
   * on the GPU: otherwise the provider's threads are spinning on the same cores. */
  const uintptr_t strided = call_word(c, steps[0] > 1 ? ARG_A : ARG_B);
  const bool is_in_run = !next_row || strided == next_row;
  next_row = strided + (uintptr_t)size;
  const bool overlaps = work.from < work.to + (count - 1) * work.to_step + size &&
                        work.to < work.from + (count - 1) * work.from_step + size;
  const int threads = is_in_run && !overlaps && lapack_is_on_gpu
                          ? (int)min64(threads_allowed(b->provider), MOST_THREADS)
                          : 0;
  if (threads < FEWEST_THREADS)
    return false;
  crew_begin(threads);
  crew_post(LANE_IN, &work.job, copy_piece, threads);
  crew_finish(&work.job);
  crew_end();
  return true;
}
