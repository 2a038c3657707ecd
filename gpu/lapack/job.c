#include "gpu/lapack/job.h"
#include "gpu/lapack/matrices.h"
#include "gpu/memory/resident.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { HUGE_PAGE = 2 << 20 };

static void advance(lapack_job *j) {
  if (!staging_advance(&j->memory->staging))
    staging_idle(&j->memory->staging, false);
}

/* The view has no data after a failure. */
static view acquire(lapack_job *j, const view *host, operand_access access, int64_t *uploaded) {
  operand *o = j->matrices;
  while (o < j->matrices + JOB_MATRICES - 1 && o->address)
    o++;
  assert(!o->address);
  operand none = {.layout = pack_layout(host, j->batch)};
  if (!channel_require(j->channel, !o->address, GPU_NO_MEMORY) ||
      !operand_acquire(j->memory, o, host, j->batch, access, 0))
    o = &none;
  *uploaded = o->uploaded;
  return operand_view(o, host);
}

static view packed_batch(element_type type, int64_t rows, int64_t cols) {
  view v = view_of(nullptr, rows, cols, rows, type);
  v.stride = rows * cols;
  return v;
}

view job_matrix_of(lapack_job *j, element_type type, int64_t rows, int64_t cols) {
  const view like = packed_batch(type, rows, cols);
  return view_is_empty(&like) ? like : acquire(j, &like, ACCESS_WRITE, &(int64_t){});
}

view job_matrix(lapack_job *j, int64_t rows, int64_t cols) {
  return job_matrix_of(j, j->type, rows, cols);
}

void job_free(lapack_job *j, view v) {
  for (operand *o = j->matrices; v.data && o < j->matrices + JOB_MATRICES; o++)
    if (o->address == v.data)
      operand_release(j->memory, o);
  j->has_freed = true;
}

view job_host_matrix(lapack_job *j, element_type type, int64_t rows, int64_t cols) {
  view v = packed_batch(type, rows, cols);
  v.data = channel_scratch(j->channel, rows * cols * j->batch * v.size);
  return v;
}

/* Memory that has been freed may still be in use by work on the compute stream. */
void job_admit_uploads(lapack_job *j) {
  channel *c = j->channel;
  if (j->has_freed)
    channel_await(c, STREAM_UP, STREAM_COMPUTE, channel_record(c, STREAM_COMPUTE));
  j->has_freed = false;
}

static view upload(lapack_job *j, const view *host, operand_access access) {
  channel *c = j->channel;
  int64_t uploaded;
  job_admit_uploads(j);
  const view v = acquire(j, host, access, &uploaded);
  while (job_is_ok(j) && c->recorded[STREAM_UP] < uploaded)
    advance(j);
  channel_await(c, STREAM_COMPUTE, STREAM_UP, uploaded);
  return v;
}

view job_write(lapack_job *j, const view *host) { return upload(j, host, ACCESS_READ_AGAIN); }

static const char *end_of(const view *v, int64_t batch) {
  return v->data + (v->stride * (batch - 1) + v->ld * (v->cols - 1) + v->rows) * v->size;
}

static bool is_overwritten(const lapack_op *op, const view *input) {
  for (const view *out = op->out.all; out < op->out.all + LAPACK_OPERANDS; out++)
    if (!view_is_empty(out) && out->data < end_of(input, op->batch) &&
        input->data < end_of(out, op->batch))
      return true;
  return false;
}

static int64_t piece_bytes(const packed_tile *layout) {
  return round_up(ceil_div(layout->bytes, JOB_MOST_PIECES), HUGE_PAGE);
}

static void copy_aside(job *whole, int64_t piece) {
  const backup *b = (const backup *)whole;
  const int64_t begin = piece * piece_bytes(&b->layout);
  pack_range(&b->layout, begin, min64(begin + piece_bytes(&b->layout), b->layout.bytes),
             b->copy + begin);
}

/* A routine may overwrite its inputs on the device, so it gets a copy of a resident one. */
static view own_copy(lapack_job *j, const view *host) {
  view source = resident_view(j->memory, host);
  if (!source.data || (j->batch > 1 && !view_is_shared(host)))
    return upload(j, host, ACCESS_READ);
  const view made = acquire(j, host, ACCESS_WRITE, &(int64_t){});
  view stored = made;
  stored.trans = source.trans = TRANS_N;
  copy(j, stored, source);
  return made;
}

/* The backup's memory is taken first, so that a machine with no room for it is spared the upload. A
 * Hermitian diagonal's imaginary part is kept as it is. */
view job_input(lapack_job *j, const view *host) {
  backup *b = is_overwritten(j->op, host) ? &j->backups[j->backup_count] : nullptr;
  if (b) {
    view stored = *host;
    stored.shape = host->shape == SHAPE_FULL ? SHAPE_FULL : SHAPE_TRIANGULAR;
    b->layout = pack_layout(&stored, j->batch);
    b->copy = channel_scratch(j->channel, b->layout.bytes);
  }
  const view v = own_copy(j, host);
  const number_range *range = &j->memory->range;
  if (channel_require(j->channel, isfinite(range_magnitude(range, range->read)),
                      GPU_OUT_OF_RANGE) &&
      b) {
    pool_post(QUEUE_BACKGROUND, &b->job, copy_aside,
              ceil_div(b->layout.bytes, piece_bytes(&b->layout)));
    j->backup_count++;
  }
  return v;
}

/* An operand that holds `result` as the host's matrix is stored. It is copied unless it lies so. */
static operand as_stored(lapack_job *j, const view *host, view result) {
  operand o = {.layout = pack_layout(host, j->batch), .address = result.data};
  if (result.type != host->type || result.trans != host->trans ||
      (result.shape != SHAPE_FULL &&
       (result.shape != host->shape || result.upper != host->upper)) ||
      (result.cols > 1 && result.ld != o.layout.ld) ||
      (j->batch > 1 && result.stride != o.layout.stride)) {
    view stored = acquire(j, host, ACCESS_WRITE, &(int64_t){});
    stored.shape = SHAPE_FULL;
    copy(j, stored, result);
    o.address = stored.data;
  }
  /* The padding after the last column need not exist. */
  const view *v = &o.layout.host;
  if (v->shape == SHAPE_FULL)
    o.layout.bytes -= o.layout.pitch - v->rows * v->size;
  return o;
}

void job_output(lapack_job *j, const view *host, view result) {
  if (view_is_empty(host))
    return;
  operand *o = &j->outputs[j->output_count++];
  *o = as_stored(j, host, result);
  o->layout.range = host->type == j->type ? &j->memory->range : nullptr;
}

static void download(lapack_job *j, operand *operands, int count, int64_t computed) {
  staging *s = &j->memory->staging;
  for (operand *o = operands; o < operands + count; o++)
    while (job_is_ok(j) && !operand_commit(j->memory, o, false, STREAM_COMPUTE, computed))
      advance(j);
  while (job_is_ok(j) && staging_committed(s) < s->down.begun)
    advance(j);
  staging_end(s);
}

view job_read(lapack_job *j, view v, element_type type) {
  view host = job_host_matrix(j, type, view_height(&v), view_width(&v));
  operand o = as_stored(j, &host, v);
  download(j, &o, 1, channel_record(j->channel, STREAM_COMPUTE));
  if (o.address != v.data)
    job_free(j, (view){.data = o.address});
  host.data = job_is_ok(j) ? host.data : nullptr;
  return host;
}

measure job_new_measure(lapack_job *j) {
  assert(j->measure_count < JOB_MEASURES);
  return j->measure_count++;
}

view job_measure_view(const lapack_job *j, measure m) { return part(j->measures, m, 1, 0, 1); }

void job_require(lapack_job *j, condition c) {
  assert(j->condition_count < JOB_CONDITIONS);
  j->conditions[j->condition_count++] = c;
}

static void judge(lapack_job *j) {
  const view measures = j->condition_count ? job_read(j, j->measures, TYPE_D) : (view){};
  for (const condition *c = j->conditions; measures.data && c < j->conditions + j->condition_count;
       c++)
    for (int64_t member = 0; member < j->batch; member++) {
      double *m = (double *)view_matrix(&measures, member);
      m[MEASURE_ZERO] = 0;
      m[MEASURE_ONE] = 1;
      const double bound = c->factor * m[c->scale] * m[c->second_scale];
      const bool holds = isfinite(bound) && fabs(m[c->value] - m[c->expected]) <= bound;
      if (!j->statuses)
        channel_require(j->channel, holds, c->otherwise);
      else if (!holds && j->statuses[member] == GPU_OK)
        j->statuses[member] = c->otherwise;
    }
}

void job_settle(lapack_job *j) {
  judge(j);
  j->settled_count = j->output_count;
  j->settled_event = channel_record(j->channel, STREAM_COMPUTE);
}

/* Fetches the settled outputs from the `first` on. Returns whether any of them was written. */
static bool fetch_settled(lapack_job *j, int first) {
  const int64_t before = staging_committed(&j->memory->staging);
  for (backup *b = j->backups;
       job_is_ok(j) && first < j->settled_count && b < j->backups + j->backup_count; b++)
    pool_finish(&b->job);
  download(j, j->outputs + first, j->settled_count - first, j->settled_event);
  return staging_committed(&j->memory->staging) > before;
}

static void commit(lapack_job *j) {
  const int early = j->settled_count;
  bool has_written = fetch_settled(j, 0);
  job_settle(j);
  has_written |= fetch_settled(j, early);
  if (!job_is_ok(j) && has_written)
    for (const backup *b = j->backups; b < j->backups + j->backup_count; b++)
      unpack_range(&b->layout, 0, b->layout.bytes, b->copy);
}

/* What the job is likely to need, with room for panels and probes. It may ask for more later. */
static double expected_bytes(const lapack_op *op) {
  double elements = op->routine->work(op).held;
  for (const view *v = op->in.all; v < op->in.all + LAPACK_OPERANDS; v++)
    elements += (double)v->rows * (double)v->cols * (v->trans ? 2 : 1) +
                (double)(v->rows + v->cols) * (double)min64(min64(v->rows, v->cols) + 16, 512);
  return (elements * precision_size(op->precision) + JOB_MEASURES * sizeof(double)) *
         (double)op->batch;
}

const number_range *job_run(channel *c, const lapack_op *op, gpu_call *call) {
  lapack_job *j = channel_scratch(c, sizeof *j);
  device_memory *m = memory_begin(c, op->precision);
  if (!j || !m)
    return nullptr;
  resident_admit(m, call);
  memset(j, 0, sizeof *j);
  j->op = op;
  j->statuses = call->statuses;
  j->channel = c;
  j->memory = m;
  j->type = precision_type(op->precision);
  j->batch = op->batch;
  const double bytes = expected_bytes(op);
  if (!channel_require(c, memory_reserve(m, (int64_t)bytes), GPU_NO_MEMORY))
    return nullptr;
  staging_begin(&m->staging, c, lapack_bytes(&op->in, op->batch), lapack_bytes(&op->out, op->batch),
                0);
  j->measure_count = MEASURE_CONSTANTS;
  j->measures = job_matrix_of(j, TYPE_D, JOB_MEASURES, 1);
  op->routine->run(j, op);
  commit(j);
  resident_account(m, call);
  return &m->range;
}
