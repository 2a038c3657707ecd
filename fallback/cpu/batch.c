#include "fallback/cpu/batch.h"
#include "core/host/thread_pool.h"
#include "fallback/cpu/transpose.h"

#include <stdlib.h>

thread_local bool cpu_is_inside;

enum {
  /* OpenBLAS uses its own threads above these, and ours would then queue for them. */
  SERIAL_GEMM_VOLUME = 262144,
  SERIAL_TRIANGULAR_AREA = 1023,
  NARROWEST_SLICE = 8,
  KERNEL_WIDTH = 12, /* its kernels take 4 or 6 columns at a time */
  SHALLOWEST_SLICE = 64,
  CACHED_BYTES = 20 << 10,
  TINY_AREA = 1200,
  TINY_DEPTH = 32,
  FLOPS_FOR_A_THREAD = 1 << 20,
  PIECES_FOR_A_THREAD = 8,
};

static void run_steps(const provider *p, const plan *steps, int64_t first_output) {
  step s;
  for (plan_cursor at = {}; plan_next(steps, &at, &s);)
    if (s.output >= first_output)
      cpu_run(p, &s.op, 1, 1);
}

/* Narrows the blocks of a view, which spans the dimensions `down` and `across`, to the integers. */
static void fit_view(const view *v, int64_t limit, int64_t *down, int64_t *across) {
  if (v->ld > limit && v->cols > 1)
    *(v->trans ? down : across) = 1;
}

static void run_fitted(const provider *p, const blas_op *o) {
  const int64_t limit = fallback_limit(p), most = limit / 2 + 1;
  blocks b = {most, most, most, o->batch};
  fit_view(&o->a, limit, &b.m, &b.k);
  fit_view(&o->b, limit, &b.k, &b.n);
  fit_view(&o->c, limit, &b.m, &b.n);
  if (op_is_empty(o) || (op_m(o) <= b.m && op_n(o) <= b.n && op_k(o) <= b.k)) {
    fallback_run(p, o);
    return;
  }
  const plan steps = plan_with_blocks(o, b);
  run_steps(p, &steps, 0);
}

/* Blocks that a provider computes on the calling thread: the op cut across its free dimension. */
static blocks serial_blocks(const blas_op *o) {
  blocks b = {op_m(o), op_n(o), max64(1, op_k(o)), 1};
  /* The kernels for small products do not pack a, so they are fast while it stays in the first
   * cache. */
  if (!op_shaped_factor(o) && b.m * b.n * b.k > SERIAL_GEMM_VOLUME)
    b.k = ceil_div(b.k, ceil_div(b.k, max64(SHALLOWEST_SLICE, CACHED_BYTES / (b.m * o->a.size))));
  int64_t *cut = o->b.shape == SHAPE_FULL ? &b.n : &b.m;
  const int64_t most =
      op_is_triangular(o) ? SERIAL_TRIANGULAR_AREA / b.k : SERIAL_GEMM_VOLUME / b.k / b.m;
  const int64_t multiple = most < 2L * KERNEL_WIDTH ? 4 : KERNEL_WIDTH;
  if (*cut > most)
    *cut = most < NARROWEST_SLICE
               ? 0
               : round_up(ceil_div(*cut, ceil_div(*cut, most / multiple * multiple)), multiple);
  return b;
}

static bool has_small_members(const blas_op *o) {
  if (op_is_empty(o) || o->c.shape != SHAPE_FULL)
    return false;
  const blocks b = serial_blocks(o);
  return b.m && b.n;
}

int cpu_spreading(const blas_op *o, int threads) {
  return threads > 1 && o->batch > 1 && has_small_members(o) ? (int)min64(threads, o->batch) : 1;
}

typedef struct {
  job job;
  const provider *provider;
  const blas_op *ops;
  int64_t count, members;
} spread;

static void run_serially(const provider *p, const blas_op *o) {
  blocks b = serial_blocks(o);
  b.batch = b.m == op_m(o) && b.n == op_n(o) ? o->batch : 1;
  const plan steps = plan_with_blocks(o, b);
  run_steps(p, &steps, 0);
}

/* OpenBLAS has kernels for small real products that take no lock, but for a^T b only if c is tiny.
 * Threads that queue for its lock lose far more than a transpose costs. */
static void run_members(const provider *p, blas_op o) {
  const bool would_lock = !precision_is_complex(o.precision) && !op_shaped_factor(&o) &&
                          o.a.trans && !o.b.trans && !op_is_trivial(&o) &&
                          (op_m(&o) * op_n(&o) > TINY_AREA || op_k(&o) < TINY_DEPTH);
  char *buffer = would_lock ? malloc((size_t)(op_m(&o) * op_k(&o) * o.a.size)) : nullptr;
  if (!buffer)
    run_serially(p, &o);
  for (int64_t member = 0; buffer && member < o.batch; member++) {
    blas_op one = op_members(o, member, 1);
    one.a = transpose_into(buffer, &one.a);
    run_serially(p, &one);
  }
  free(buffer);
}

static void run_piece(job *j, int64_t piece) {
  const spread *s = (const spread *)j;
  const bool was_inside = cpu_is_inside;
  int64_t begin = s->members * piece / j->pieces, end = s->members * (piece + 1) / j->pieces;
  cpu_is_inside = true;
  for (const blas_op *o = s->ops; o < s->ops + s->count && end > 0; o++) {
    if (!has_small_members(o))
      continue;
    if (begin < o->batch)
      run_members(s->provider,
                  op_members(*o, max64(begin, 0), min64(end, o->batch) - max64(begin, 0)));
    begin -= o->batch;
    end -= o->batch;
  }
  cpu_is_inside = was_inside;
}

void cpu_run(const provider *p, const blas_op *ops, int64_t count, int threads) {
  spread s = {.provider = p, .ops = ops, .count = count};
  double flops = 0;
  for (const blas_op *o = ops; threads > 1 && o < ops + count; o++)
    if (has_small_members(o)) {
      s.members += o->batch;
      flops += op_flops(o) + 4096.0 * (double)o->batch; /* a call itself is worth that much */
    }
  threads = (int)min64(min64(threads, s.members), (int64_t)(flops / FLOPS_FOR_A_THREAD));
  for (const blas_op *o = ops; o < ops + count; o++)
    if (threads < 2 || !has_small_members(o))
      run_fitted(p, o);
  if (threads > 1)
    pool_run(threads, QUEUE_CPU_BLAS, &s.job, run_piece,
             min64(s.members, min64((int64_t)threads * PIECES_FOR_A_THREAD, JOB_MOST_PIECES)));
}

void cpu_finish(const provider *p, const plan_progress *done) {
  plan steps = done->plan;
  for (steps.share = 0; steps.share < steps.shares; steps.share++)
    run_steps(p, &steps, done->committed[steps.share]);
}
