#include "shim/policy/placement.h"
#include "core/host/clock.h"
#include "fallback/cpu/batch.h"
#include "gpu/gpu.h"
#include "shim/policy/autotune.h"
#include "shim/policy/competition.h"
#include "shim/policy/microbench.h"
#include "shim/policy/thread_limits.h"
#include "shim/settings/settings.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>

static policy_state state = POLICY_START;
static lock state_lock; /* held only around arithmetic */

static void in_child(void) { lock_after_fork(&state_lock); }

[[gnu::constructor]] static void watch_forks(void) { pthread_atfork(nullptr, nullptr, in_child); }

/* One call's way to a decision. */
typedef struct {
  placement *placement;
  const blas_op *op; /* nullptr unless a trial can time it */
  policy_state *state;
  bool may_decline; /* whether to use the CPU rather than wait for another thread's measurements */
  knowledge known;
  const trial_shape *trial;
  double trial_cost;
  gpu_status status;
} inquiry;

static void decide_now(void *argument) {
  inquiry *q = argument;
  q->placement->decision = decide(&q->placement->work, &q->known, q->state);
}

/* A trial is charged even when the store has it, so that a first run decides as later ones will. */
static void charge_for_trial(void *argument) {
  inquiry *q = argument;
  if (q->trial_cost <= q->state->trial_funds)
    q->state->trial_funds -= q->trial_cost;
  else
    q->trial = nullptr;
}

static void find_out(void *argument) {
  inquiry *q = argument;
  const subject *s = &q->placement->subject;
  const decision *d = &q->placement->decision;
  if (d->need == NEED_CPU)
    q->status = calibration_measure_cpu(s, d->depth);
  else if (d->need == NEED_LAST_GPU)
    q->status = calibration_seek_gpu(s);
  else if (d->need == NEED_GPU)
    q->status = calibration_measure_gpu(s, q->may_decline);
  else
    autotune_measure(s, &q->known, q->trial);
}

/* Trials would only time the competition, so then the model stands. */
static void find_correction(inquiry *q) {
  const subject *s = &q->placement->subject;
  const trial_shape trial = autotune_shape(s, q->known.gpu, q->op);
  if (!autotune_recall(&trial).cpu && !q->known.slowdown.gpu) {
    q->trial = &trial;
    q->trial_cost = autotune_cost(s, &q->known, &trial);
    lock_run(&state_lock, charge_for_trial, q);
    if (q->trial)
      calibration_exclusively(q->may_decline, find_out, q);
    q->trial = nullptr;
  }
  q->known.correction = autotune_recall(&trial).cpu ? autotune_recall(&trial) : (estimate){1, 1};
}

static void inquire(inquiry *q) {
  placement *p = q->placement;
  q->known =
      (knowledge){.threads = p->subject.threads,
                  .is_eager = settings.is_eager,
                  .is_tunable = q->op != nullptr,
                  .slowdown = q->may_decline ? competition_slowdown(&p->work) : (estimate){}};
  do {
    calibration_recall(&p->subject, &q->known);
    lock_run(&state_lock, decide_now, q);
    if (p->decision.need == NEED_CORRECTION)
      find_correction(q);
    else if (p->decision.need && !calibration_exclusively(q->may_decline, find_out, q))
      q->status = GPU_BUSY;
  } while (p->decision.need && q->status == GPU_OK);
  p->reason = q->status != GPU_OK ? (int)q->status : p->decision.reason;
}

/* The reasons that need no model. */
static int plain_reason(const provider *p, precision letter, int refusal) {
  if (refusal != REASON_TRIVIAL && settings.mode == MODE_CPU)
    return REASON_FORCED;
  if (refusal)
    return refusal;
  /* Interval arithmetic relies on the BLAS rounding as it is told. */
  if (fegetround() != FE_TONEAREST)
    return REASON_ROUNDING;
  if (settings.mode == MODE_AUTO && !p->routines[CPU_GEMM][letter])
    return GPU_UNSUITED;
  return gpu_outlook();
}

static bool is_unsuited(int why) {
  return why == GPU_UNSUITED || why == REASON_ROUNDING || why == REASON_WORKSPACE ||
         why == REASON_OPTIONS;
}

/* Returns whether the model has a say. */
static bool begin(placement *p, const provider *library, precision letter, int refusal) {
  *p = (placement){.reason = plain_reason(library, letter, refusal)};
  if (p->reason)
    return false;
  p->call.threads = threads_allowed(library);
  p->subject = (subject){library, p->call.threads, letter};
  return settings.mode == MODE_AUTO;
}

/* Notes an input that the call only reads. Of two that keep coming back, the larger is kept first.
 * With the GPU forced, one is kept when it comes back for the second time. */
static void sight(placement *p, int index, const view *input, int64_t batch) {
  if (p->reason || !settings.reuses || (batch > 1 && !view_is_shared(input)))
    return;
  const sighting s = reuse_sight(input);
  const double bytes = view_bytes(input, 1), returns = s.is_promised ? INFINITY : s.returns;
  p->call.matrices[index] = s.is_kept || returns ? input : nullptr;
  p->work.kept_bytes += s.is_kept ? bytes : 0;
  if (returns * bytes > p->work.returns * p->work.returning_bytes) {
    p->returning = input;
    p->work.returns = returns;
    p->work.returning_bytes = bytes;
  }
  if (settings.mode == MODE_GPU && p->work.returns >= 2)
    p->call.starts_keeping = p->returning;
}

static void weigh(placement *p, const blas_op *tunable) {
  inquire(&(inquiry){p, tunable, &state, .may_decline = true});
  p->call.seconds = p->decision.service;
  p->call.starts_keeping = p->decision.starts_keeping ? p->returning : nullptr;
  p->call.may_decline = true;
  p->call.most_backlog = p->decision.most_backlog;
  if (!p->decision.need && (p->reason == REASON_NONE || p->reason == GPU_BUSY))
    p->began = clock_nanoseconds();
}

static void place_product(placement *p, const provider *library, const blas_op *o, int refusal,
                          bool is_looped) {
  refusal = op_is_trivial(o)                          ? REASON_TRIVIAL
            : refusal || fallback_can_run(library, o) ? refusal
                                                      : GPU_UNSUITED;
  const bool is_modelled = begin(p, library, o->precision, refusal);
  if (is_modelled)
    p->work = model_op(o, is_looped ? 1 : cpu_spreading(o, p->call.threads));
  if (!view_same_storage(&o->a, &o->c))
    sight(p, 0, &o->a, o->batch);
  if (!view_same_storage(&o->b, &o->c) && !view_same_storage(&o->b, &o->a))
    sight(p, 1, &o->b, o->batch);
  if (is_modelled)
    weigh(p, is_looped ? nullptr : o); /* a trial would spread the members over threads */
}

void place_blas(placement *p, const provider *library, const blas_op *o, int refusal) {
  place_product(p, library, o, refusal, false);
}

void place_looped_blas(placement *p, const provider *library, const blas_op *o, int refusal) {
  place_product(p, library, o, refusal, true);
}

/* Only gemv is timed on the CPU, since the other routines are no faster than that. */
void place_level2(placement *p, const provider *library, const level2_op *o, int refusal) {
  const bool is_modelled = begin(p, library, o->precision, refusal);
  if (is_modelled)
    p->work = model_level2(o);
  sight(p, 0, &o->a, 1);
  if (!is_modelled)
    return;
  blas_op gemv = microbench_gemm(o->precision, view_height(&o->a), 1, view_width(&o->a), 0);
  gemv.kind = OP_GEMV;
  if (o->a.trans)
    gemv.a = view_mirror(view_of(gemv.a.data, o->a.rows, o->a.cols, o->a.rows, o->a.type),
                         SHAPE_SYMMETRIC);
  weigh(p, o->kind != OP_SOLVE && fallback_can_run(library, &gemv) ? &gemv : nullptr);
  p->call.needs_resident = true;
}

void place_lapack(placement *p, const provider *library, const lapack_op *op, int refusal) {
  const bool is_modelled = begin(p, library, op->precision, refusal);
  const bool is_remembered =
      is_modelled || (op->routine->has_free_order && (!p->reason || is_unsuited(p->reason)));
  p->fingerprint = is_remembered ? input_fingerprint(op) : (fingerprint){};
  const remembered_side side = input_recall(&p->fingerprint, op);
  if (is_modelled)
    p->work = model_lapack(op);
  if (op->routine->only_reads_a)
    sight(p, 0, &op->in.a, op->batch);
  if (is_modelled)
    weigh(p, nullptr);
  if (side == SIDE_CPU && (!p->reason || p->reason == GPU_BUSY)) {
    p->reason = REASON_SAME_INPUT;
    p->began = 0;
  } else if (side == SIDE_GPU && is_modelled) {
    p->reason = REASON_NONE;
    p->call.may_decline = false;
  }
  /* Where the side is a matter of timing, similar inputs should not be tied to it. */
  if (side == SIDE_UNKNOWN && (p->reason ? p->reason != REASON_TOO_SMALL : gpu_is_crowded()))
    input_complete_fingerprint(&p->fingerprint, op);
}

/* A result that is to repeat must not depend on where its inner calls run. */
bool placement_is_wholly_for_cpu(const placement *p) {
  const int why = p->reason;
  if (p->fingerprint.sample)
    return why != GPU_TOO_LARGE && why != GPU_NO_MEMORY;
  return why == REASON_TOO_SMALL || why == REASON_START_NOT_REPAID || why == GPU_BUSY ||
         why == GPU_SINGULAR;
}

void placement_end(const placement *p) {
  const bool on_gpu = p->reason == REASON_NONE;
  if (p->began && (on_gpu || p->reason == GPU_BUSY))
    competition_observe(&p->work, &p->decision, on_gpu ? &p->call : nullptr,
                        (double)(clock_nanoseconds() - p->began) * 1e-9);
  if (settings.mode == MODE_AUTO ? !p->decision.always_cpu && p->reason != GPU_TOO_LARGE
                                 : is_unsuited(p->reason))
    input_remember(p->fingerprint, on_gpu ? SIDE_GPU : SIDE_CPU);
}

int64_t placement_crossover(const provider *p, precision letter) {
  policy_state started = {.is_repaid = true, .forgone[DEPTH_FULL] = 1e9};
  placement trial = {.subject = {p, threads_allowed(p), letter}};
  int64_t from = 0;
  for (int64_t n = 16384; n >= 32; n = n * 7 / 64 * 8) {
    const blas_op gemm = microbench_gemm(letter, n, n, n, 0);
    trial.work = model_op(&gemm, 1);
    inquire(&(inquiry){&trial, .state = &started});
    if (trial.reason != REASON_NONE)
      break;
    from = n;
  }
  return from;
}
