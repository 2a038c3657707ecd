/* NumPy transposes a matrix for LAPACK with one strided ?copy a row. Each element is then a cache
 * miss, and that can take far longer than the GPU's solve. Several threads share such copies. */
#include "core/host/thread_pool.h"
#include "fallback/cpu/openblas_threads.h"
#include "gpu/gpu.h"
#include "shim/policy/thread_limits.h"
#include "shim/serve/serve.h"

#include <string.h>

enum { SHORTEST = 2000, NARROWEST_STRIDE = 512, FEWEST_THREADS = 4, MOST_THREADS = 14 };

/* Elements for a thread. It gets half as many if they all fall into a few sets of the cache. */
enum { SHARE = 500, ALIASING_STRIDE = 4096 };

typedef struct {
  job job;
  const char *from;
  char *to;
  int64_t count, size, from_step, to_step;
} copy;

static _Atomic bool lapack_is_on_gpu;

/* This thread's transpose. */
static thread_local struct {
  uintptr_t next_row; /* 0 after LAPACK, when any row may begin one */
  int threads;        /* 0 until they have been chosen */
  openblas_pool *pool;
} run;

void serve_copy_note_lapack(bool on_gpu) {
  lapack_is_on_gpu = on_gpu;
  run.next_row = 0;
}

static inline void copy_elements(const copy *c, int64_t begin, int64_t end, size_t size) {
  const char *from = c->from;
  char *to = c->to;
  for (int64_t i = begin, from_step = c->from_step, to_step = c->to_step; i < end; i++)
    memcpy(to + i * to_step, from + i * from_step, size);
}

static void copy_piece(job *j, int64_t piece) {
  const copy *c = (const copy *)j;
  const int64_t begin = c->count * piece / j->pieces, end = c->count * (piece + 1) / j->pieces;
  if (c->size == 4)
    copy_elements(c, begin, end, 4);
  else if (c->size == 8)
    copy_elements(c, begin, end, 8);
  else
    copy_elements(c, begin, end, 16);
}

bool serve_copy(visit *v) {
  const binding *b = v->binding;
  const call *c = &v->call;
  const int64_t size = precision_size(c->signature->precision);
  const int64_t count = call_integer(c, ARG_N),
                steps[] = {call_integer(c, ARG_INCX), call_integer(c, ARG_INCY)};
  if (!b->real || count < SHORTEST || min64(steps[0], steps[1]) != 1 ||
      max64(steps[0], steps[1]) < NARROWEST_STRIDE)
    return false;
  copy work = {.from = (const char *)call_word(c, ARG_X),
               .to = (char *)call_word(c, ARG_Y),
               .count = count,
               .size = size,
               .from_step = steps[0] * size,
               .to_step = steps[1] * size};

  /* Only in a run of adjoining rows, where the threads stay awake, and only while LAPACK's work is
   * on the GPU: a process that does not use one gets no threads of ours. */
  const uintptr_t strided = call_word(c, steps[0] > 1 ? ARG_X : ARG_Y);
  const bool is_in_run = !run.next_row || strided == run.next_row;
  run.threads = strided == run.next_row ? run.threads : 0;
  run.next_row = strided + (uintptr_t)size;
  const bool overlaps = work.from < work.to + (count - 1) * work.to_step + size &&
                        work.to < work.from + (count - 1) * work.from_step + size;
  if (!is_in_run || overlaps || !lapack_is_on_gpu || gpu_is_crowded())
    return false;
  if (!run.threads) {
    const bool aliases = max64(work.from_step, work.to_step) % ALIASING_STRIDE == 0;
    run.threads = (int)min64(min64(count / (aliases ? SHARE / 2 : SHARE), MOST_THREADS),
                             threads_allowed(b->provider));
    run.pool = run.threads < FEWEST_THREADS ? nullptr : borrow_pool(b->provider);
  }
  if (run.threads >= FEWEST_THREADS)
    borrow_job(run.pool, &work.job, copy_piece, run.threads);
  return run.threads >= FEWEST_THREADS;
}
