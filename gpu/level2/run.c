/* Level 2, as a job: all of the result reaches the caller, or none of it. */
#include "gpu/gpu.h"
#include "gpu/lapack/checks.h"
#include "gpu/memory/resident.h"

#include <fenv.h>
#include <math.h>

/* The job's operands are the vectors. The matrix is not among them, since it is used in place. */
typedef struct {
  lapack_op job;
  const level2_op *op;
  gpu_call *call;
} request;

/* A vector as a column, in the order in which it lies in memory. */
static view column_of(strided_vector v, int64_t length, element_type type) {
  const int64_t gap = v.increment < 0 ? -v.increment : v.increment;
  return gap == 1 ? view_of(v.lowest, length, 1, length, type)
                  : transposed(view_of(v.lowest, 1, length, gap, type));
}

/* Between a vector as it lies in memory and as it is multiplied, either way. A conjugated matrix is
 * applied as the conjugate of its product with the conjugated vector. */
static view turned(lapack_job *j, const level2_op *o, strided_vector lying, view v) {
  v = lying.increment < 0 ? reversed(j, v) : v;
  if (!o->is_conjugated)
    return v;
  return duplicate(j, adjoint(view_of(v.data, 1, v.rows, 1, v.type)));
}

static view matrix_input(lapack_job *j, const request *r) {
  const view copy = resident_view(j->memory, &r->op->a);
  if (copy.data || !channel_require(j->channel, !r->call->needs_resident, GPU_NOT_RESIDENT))
    return copy;
  staging_begin(&j->memory->staging, j->channel,
                view_bytes(&r->op->a, 1) + lapack_bytes(&r->job.in, 1),
                lapack_bytes(&r->job.out, 1), 0);
  return job_input(j, &r->op->a);
}

static void run(lapack_job *j, const lapack_op *op) {
  const request *r = (const request *)op;
  const level2_op *o = r->op;
  const view a = matrix_input(j, r);
  if (!job_is_ok(j))
    return;
  const view x = turned(j, o, o->x, shaped_input(j, &op->in.a));
  view y = x;
  if (o->kind == OP_SOLVE) {
    require_regular(j, a, 0);
    solve_left(j, a, y);
  } else {
    y = o->beta != 0 ? turned(j, o, o->y, shaped_input(j, &op->in.b))
                     : job_matrix(j, view_height(&a), 1);
    multiply(j, y, o->is_conjugated ? conj(o->alpha) : o->alpha, a, x,
             o->is_conjugated ? conj(o->beta) : o->beta);
  }
  job_output(j, &op->out.b, turned(j, o, o->y, y));
  if (r->call->needs_resident)
    channel_require(j->channel, resident_confirm(j->memory), GPU_NOT_RESIDENT);
}

static lapack_work work(const lapack_op *op) {
  return (lapack_work){.held = 8 * (double)view_height(&op->out.b)};
}

static const lapack_routine routine = {.run = run, .work = work};

/* The inputs are finite, so only an overflow gives a result that is not. */
static void run_leased(const lease *l, void *data) {
  const request *r = data;
  const number_range *range = job_run(l->channels[0], &r->job, r->call);
  if (range && !isfinite(range_magnitude(range, range->written)))
    r->call->fp_flags = FE_OVERFLOW | FE_INEXACT;
}

void gpu_run_level2(const level2_op *o, gpu_call *call) {
  const element_type type = precision_type(o->precision);
  request r = {{&routine, o->precision, .batch = 1}, o, call};
  r.job.in.a = column_of(o->x, view_width(&o->a), type);
  r.job.out.b = column_of(o->y, view_height(&o->a), type);
  r.job.in.b = o->beta != 0 ? r.job.out.b : (view){};
  const double bytes = level2_vector_bytes(o) + (call->needs_resident ? 0 : view_bytes(&o->a, 1));
  call->status = GPU_TOO_LARGE;
  if (max64(o->a.rows, o->a.cols) <= 1 << 30)
    lease_run(call, (lease_size){1, bytes, level2_flops(o)}, run_leased, &r);
}
