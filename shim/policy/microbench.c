#include "shim/policy/microbench.h"
#include "core/host/clock.h"
#include "core/host/guard.h"
#include "core/host/resource_limits.h"
#include "core/host/thread_pool.h"
#include "fallback/cpu/batch.h"
#include "shim/policy/offload.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { FILL_PIECE = 2 << 20, FEWEST_RUNS = 3, MOST_RUNS = 40 };
static constexpr double too_slow_to_repeat = 0.02;

/* Keeps a tight leading dimension tight, unless it would fall into a few sets of the cache. */
static view resized(view v, int64_t height, int64_t width) {
  const bool shared = view_is_shared(&v);
  v.rows = v.trans ? width : height;
  v.cols = v.trans ? height : width;
  v.ld = v.rows + (v.rows * v.size % 1024 ? 0 : 64 / v.size);
  v.stride = shared ? 0 : v.ld * v.cols;
  v.list = nullptr;
  v.offset = 0;
  return v;
}

/* Each `data` becomes the number of a matrix, so that views which were one matrix stay one. */
blas_op microbench_resized(const blas_op *like, int64_t m, int64_t n, int64_t k, int64_t batch) {
  static char matrices[3];
  blas_op o = *like;
  o.a = resized(o.a, m, k);
  o.b = resized(o.b, k, n);
  o.c = resized(o.c, m, n);
  o.c.data = matrices;
  o.a.data = view_same_storage(&like->a, &like->c) ? o.c.data : matrices + 1;
  o.b.data =
      view_same_storage(&like->b, &like->c) ? o.c.data
      : o.c.shape != SHAPE_FULL && view_same_storage(&like->b, &like->a) && o.a.trans != o.b.trans
          ? o.a.data
          : matrices + 2;
  o.a.unit = o.a.shape == SHAPE_TRIANGULAR; /* so that repeating in place keeps the data in range */
  o.b.unit = o.b.shape == SHAPE_TRIANGULAR;
  o.alpha = 1;
  o.beta = o.beta != 0;
  o.batch = batch;
  return o;
}

blas_op microbench_gemm(precision p, int64_t m, int64_t n, int64_t k, double beta) {
  const uint8_t size = (uint8_t)precision_size(p);
  const blas_op gemm = {
      OP_PRODUCT, p, 1, beta, {.size = size, .ld = 1}, {.size = size, .ld = 2}, {.size = size}, 1};
  return microbench_resized(&gemm, m, n, k, 1);
}

typedef struct {
  job job;
  char *memory;
  int64_t bytes;
} scratch;

/* These bits are near 3e-7 as two floats, and near 1e-55 as a double: small, and far from
 * underflow. */
static void fill(job *j, int64_t piece) {
  const scratch *s = (const scratch *)j;
  uint64_t *words = (uint64_t *)s->memory;
  for (int64_t i = s->bytes / 8 * piece / j->pieces; i < s->bytes / 8 * (piece + 1) / j->pieces;
       i++)
    words[i] = 0x34a5c3d134b7e291U ^ (uint64_t)(i & 0xffff);
}

static bool allocate_scratch(blas_op *o, scratch *s, int threads) {
  view *views[] = {&o->c, &o->a, &o->b};
  const char *first = o->c.data;
  int64_t offsets[4] = {};
  for (int matrix = 0; matrix < 3; matrix++) {
    const view *v = views[matrix];
    const int64_t bytes =
        v->data == first + matrix ? (v->ld * v->cols + v->stride * (o->batch - 1)) * v->size : 0;
    offsets[matrix + 1] = offsets[matrix] + round_up(bytes, 64);
  }
  s->bytes = offsets[3];
  s->memory = limits_map(s->bytes);
  if (!s->memory)
    return false;
  for (int matrix = 0; matrix < 3; matrix++)
    views[matrix]->data = s->memory + offsets[views[matrix]->data - first];
  if (s->bytes < 16L * FILL_PIECE) { /* our threads are not made for less */
    s->job.pieces = 1;
    fill(&s->job, 0);
    return true;
  }
  pool_run(threads, QUEUE_PACK, &s->job, fill,
           min64(ceil_div(s->bytes, FILL_PIECE), JOB_MOST_PIECES));
  return true;
}

/* A provider's threads take some milliseconds to spread over the cores after they wake. */
double microbench_least_seconds(bool on_cpu, const blas_op *o, int threads) {
  return on_cpu && threads > 1 && o->batch == 1 && op_m(o) * op_n(o) * op_k(o) > 64L * 64 * 64
             ? 8e-3
             : 5e-4;
}

typedef struct {
  const provider *provider;
  bool on_cpu;
  blas_op op;
  int threads;
  scratch scratch;
  double seconds;
} trial;

static void run_trial(void *argument) {
  trial *t = argument;
  if (!allocate_scratch(&t->op, &t->scratch, t->threads))
    return;
  const double enough = microbench_least_seconds(t->on_cpu, &t->op, t->threads);
  gpu_call call = {.threads = t->threads};
  plan_progress progress;
  double runs[MOST_RUNS], total = 0;
  int count = 0;
  while (call.status == GPU_OK && count < MOST_RUNS &&
         (count < FEWEST_RUNS ? total < too_slow_to_repeat : total < enough)) {
    const double began = clock_seconds();
    if (t->on_cpu)
      cpu_run(t->provider, &t->op, 1, t->threads);
    else
      offload_blas(t->provider, &t->op, &call, &progress);
    runs[count] = clock_seconds() - began;
    total += count ? runs[count] : 0;
    count++;
  }
  qsort(runs, (size_t)count, sizeof *runs, clock_shorter_first);
  t->seconds = call.status == GPU_OK ? runs[(count - 1) / 3] : 0;
}

static void free_scratch(void *argument) {
  scratch *s = &((trial *)argument)->scratch;
  char *memory = __atomic_exchange_n(&s->memory, nullptr, __ATOMIC_SEQ_CST);
  if (memory)
    munmap(memory, (size_t)s->bytes);
}

double microbench_run(const provider *p, bool on_cpu, blas_op o, int threads) {
  trial t = {p, on_cpu, o, threads, {.memory = nullptr}, 0};
  guard_run(run_trial, free_scratch, &t);
  return t.seconds;
}
