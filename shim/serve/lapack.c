#include "shim/decode/lapack.h"
#include "core/host/clock.h"
#include "fallback/cpu/batch.h"
#include "fallback/cpu/openblas_threads.h"
#include "fortran/convention.h"
#include "shim/policy/cost_model.h"
#include "shim/report/counters.h"
#include "shim/serve/serve.h"
#include "shim/serve/svd_retry.h"

#include <stdlib.h>

static const argument lengths[] = {ARG_LWORK, ARG_LRWORK, ARG_LIWORK};

/* Whether the workspaces are as long as LAPACK documents. */
static bool has_workspace(const call *c, const task *t) {
  int64_t least[3];
  task_least_workspace(c, t, least);
  for (int i = 0; i < 3; i++)
    if (call_has(c, lengths[i]) && call_integer(c, lengths[i]) < least[i])
      return false;
  return true;
}

/* Has the provider put the best lengths in the workspaces' first elements, where a caller expects
 * them afterwards. Returns that of `work`. */
static double query_workspace(const binding *b, const call *c) {
  if (!call_has(c, ARG_LWORK))
    return 0;
  const int64_t query = -1;
  dyncall_arguments arguments = forward_arguments(c);
  for (int i = 0; i < 3; i++)
    if (call_has(c, lengths[i]))
      arguments.words[c->signature->position[lengths[i]] - 1] = (uintptr_t)&query;
  dyncall(b->real, &arguments);
  const void *best = (const void *)call_word(c, ARG_WORK);
  return precision_is_double(c->signature->precision) ? *(const double *)best
                                                      : *(const float *)best;
}

/* False if a pivot is out of range, which the GPU must never see. */
static bool read_pivots(const call *c, const task *t) {
  for (int64_t i = 0; i < t->a.rows; i++) {
    const int64_t pivot = fortran_integer((const void *)call_word(c, ARG_PIVOTS), i, c->is_64);
    if (pivot < 1 || pivot > t->a.rows)
      return false;
    t->pivots[i] = (int32_t)pivot;
  }
  return true;
}

static void write_integers(const call *c, const task *t, bool has_new_pivots) {
  const int64_t count = min64(t->a.rows, t->a.cols);
  fortran_store((void *)call_word(c, ARG_INFO), 0, c->is_64, 0);
  for (int64_t i = 0; has_new_pivots && i < count; i++)
    fortran_store((void *)call_word(c, ARG_PIVOTS), i, c->is_64, t->pivots[i]);
  if (call_has(c, ARG_FOUND))
    fortran_store((void *)call_word(c, ARG_FOUND), 0, c->is_64, count);
  for (int64_t i = 0; call_has(c, ARG_SUPPORT) && i < 2 * t->u.cols;
       i++) /* no vector is known to end early */
    fortran_store((void *)call_word(c, ARG_SUPPORT), i, c->is_64, i % 2 ? count : 1);
}

typedef struct {
  const task *task;
  int threads;
  call_record *entry;
  gpu_status status;
} attempt;

static void solve(void *data) {
  attempt *a = data;
  a->status = gpu_solve(a->task, a->threads, &a->entry->link_bytes);
}

/* Only if it still wins, since most cards are slow in double precision. */
static void solve_widened(const provider *p, attempt *a) {
  const task *narrow = a->task;
  task wide = widen_task(narrow);
  const decision d = decision_for_task(p, &wide);
  if (d.reason == REASON_NONE && widen_begin(&wide, narrow)) {
    attempt again = {&wide, d.threads, a->entry, GPU_OK};
    borrow_run(p, d.threads, a->entry->bytes, solve, &again);
    a->status = again.status;
    widen_end(&wide, narrow, a->status == GPU_OK);
  }
  decision_end(&d);
}

static gpu_status try_gpu(const binding *b, const call *c, task *t, int threads,
                          call_record *entry) {
  const bool has_new_pivots = t->kind == TASK_GETRF || t->kind == TASK_GESV;
  t->pivots = calloc((size_t)min64(t->a.rows, t->a.cols), sizeof(int32_t));
  attempt a = {t, threads, entry, t->pivots ? GPU_UNSUITED : GPU_NO_MEMORY};
  if (t->pivots && (has_new_pivots || !call_has(c, ARG_PIVOTS) || read_pivots(c, t)))
    borrow_run(b->provider, threads, entry->bytes, solve, &a);
  if (a.status == GPU_UNSUITED && entry->link_bytes && t->kind == TASK_SVD &&
      !precision_is_double(t->precision))
    solve_widened(b->provider, &a);
  if (a.status == GPU_OK) {
    query_workspace(b, c);
    write_integers(c, t, has_new_pivots);
  }
  free(t->pivots);
  return a.status;
}

bool serve_lapack(const binding *b, const call *c, thread_state *state) {
  /* MKL's dispatcher passes a call on to the same routine in another library. */
  static _Thread_local const signature *forwarding;
  task t;
  const task_standing standing = task_decode(c, &t);
  if (standing == TASK_IS_NO_WORK || (forwarding && forwarding->routine == c->signature->routine))
    return false;
  /* The SVD's documented lengths can exceed the best one, which is what most callers give. */
  const bool is_short =
      !has_workspace(c, &t) &&
      (t.kind != TASK_SVD || (double)call_integer(c, ARG_LWORK) < query_workspace(b, c));
  const int64_t began = clock_nanoseconds();
  call_record entry = {.routine = c->signature->routine,
                       .reason = GPU_UNSUITED,
                       .flops = model_task_flops(&t),
                       .bytes = model_task_bytes(&t)};
  if (is_short || standing == TASK_IS_PARTIAL) { /* the provider may yet call its error handler */
    counters_add(&entry);
    return false;
  }
  cpu_is_inside = true;
  const decision d = decision_for_task(b->provider, &t);
  entry.reason = d.reason ? d.reason : (int)try_gpu(b, c, &t, d.threads, &entry);
  decision_end(&d);
  /* On the CPU its level-3 calls may still be offloaded, unless even the whole is too small. */
  cpu_is_inside = entry.reason == REASON_TOO_SMALL;
  entry.on_gpu = entry.reason == REASON_NONE;
  entry.cpu_seconds = d.cpu_seconds;
  if (entry.flops > 1e7)
    serve_copy_note_lapack(entry.on_gpu);
  if (!entry.on_gpu) {
    const signature *outer = forwarding;
    forwarding = c->signature;
    forward_call(b, c, state);
    forwarding = outer;
  }
  cpu_is_inside = false;
  entry.nanoseconds = clock_nanoseconds() - began;
  counters_add(&entry);
  return true;
}
