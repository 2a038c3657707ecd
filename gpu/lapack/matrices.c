#include "gpu/lapack/matrices.h"

#include <assert.h>

enum {
  RESIDENT_THREADS = 140000, /* about as many as a large GPU runs at once */
  SECTOR = 32,               /* bytes: the least that a GPU reads from memory */
  ONE_BLOCK = 1 << 13,       /* elements that are not worth reducing in two steps */
  MOST_PARTS = 1024,
};

void launch(lapack_job *j, const kernel_command *k) {
  kernel_command *posted = &channel_next(j->channel, COMMAND_KERNEL, STREAM_COMPUTE)->kernel;
  *posted = *k;
  posted->batch = j->batch;
  channel_post(j->channel);
}

int lanes_for(const lapack_job *j, int64_t items, int64_t length) {
  return (int)floor_power_of_two(
      min64(min64(KERNEL_THREADS, length / 4), max64(32, RESIDENT_THREADS / (items * j->batch))));
}

int lanes_for_rows(const lapack_job *j, view a) {
  const int lanes = lanes_for(j, view_height(&a), view_width(&a));
  return a.trans ? lanes : (int)min64(lanes, KERNEL_THREADS * a.size / SECTOR);
}

/* A matrix that is stored by columns may need a block more: see row_group in householder.hip. */
int32_t blocks_for_rows(view a, int lanes) {
  const int64_t items = KERNEL_THREADS / lanes;
  return (int32_t)ceil_div(view_height(&a) + (a.trans && a.ld > 1 ? 0 : items - 1), items);
}

void map(lapack_job *j, map_mode mode, view c, double complex alpha, view a, view b, double beta) {
  if (view_is_empty(&c))
    return;
  const int64_t tiles = ceil_div(c.rows, MAP_TILE) * ceil_div(c.cols, MAP_TILE);
  launch(j, &(kernel_command){KERNEL_MAP, PRECISION_Z, .blocks = (int32_t)tiles, .lanes = 1,
                              .mode = mode, .alpha = alpha, .beta = beta, .operands = {a, b, c}});
}

void copy(lapack_job *j, view to, view source) { map(j, MAP_COPY, to, 1, source, source, 0); }

void set(lapack_job *j, view v, double off_diagonal, double on_diagonal) {
  map(j, MAP_SET, v, off_diagonal, v, v, on_diagonal);
}

view duplicate(lapack_job *j, view v) {
  const view made = job_matrix_of(j, v.type, view_height(&v), view_width(&v));
  copy(j, made, v);
  return made;
}

view shaped_input(lapack_job *j, const view *host) {
  const view given = job_input(j, host);
  if (!given.trans && (j->batch == 1 || given.stride == given.ld * given.cols))
    return given;
  const view made = duplicate(j, given);
  job_free(j, given);
  return with_shape(made, given.shape, view_acts_upper(&given), given.unit);
}

view full_input(lapack_job *j, const view *host) {
  const view given = shaped_input(j, host);
  if (given.shape != SHAPE_FULL)
    copy(j, whole(given), given);
  return whole(given);
}

void output_number(lapack_job *j, const view *host, double value) {
  if (view_is_empty(host))
    return;
  const view number = job_matrix_of(j, TYPE_D, 1, 1);
  set(j, number, value, value);
  job_output(j, host, number);
}

double *read_doubles(lapack_job *j, view v) {
  assert(j->batch == 1);
  return (double *)job_read(j, v, TYPE_D).data;
}

double complex *read_numbers(lapack_job *j, view v) {
  assert(j->batch == 1);
  return (double complex *)job_read(j, v, TYPE_Z).data;
}

view write_doubles(lapack_job *j, double *values, int64_t count) {
  const view host = view_of(values, count, 1, count, TYPE_D);
  return job_write(j, &host);
}

static void reduce_into(lapack_job *j, reduce_mode mode, view c, view v) {
  const int64_t lanes = floor_power_of_two(min64(2 * view_height(&v) - 1, KERNEL_THREADS));
  launch(j, &(kernel_command){KERNEL_REDUCE, PRECISION_Z, .blocks = (int32_t)c.rows,
                              .lanes = (int32_t)lanes, .mode = mode, .operands = {v, v, c}});
}

view reduce_columns(lapack_job *j, reduce_mode mode, view v) {
  const view results = job_matrix_of(j, TYPE_D, view_width(&v), 1);
  reduce_into(j, mode, results, v);
  return results;
}

measure reduce(lapack_job *j, reduce_mode mode, view v) {
  const measure m = job_new_measure(j);
  if (v.rows > 1 && mode != REDUCE_DESCENTS && mode != REDUCE_SUM)
    v.trans = TRANS_N; /* which gives the same, and is the faster to read */
  const int64_t count = min64(min64(view_width(&v), MOST_PARTS), v.rows * v.cols / ONE_BLOCK);
  if (count < 2)
    reduce_into(j, mode, job_measure_view(j, m), v);
  else {
    const view parts = job_matrix_of(j, TYPE_D, count, 1);
    reduce_into(j, mode, parts, v);
    reduce_into(j, mode == REDUCE_DESCENTS ? REDUCE_SUM : mode, job_measure_view(j, m), parts);
    job_free(j, parts);
  }
  return m;
}

double one_norm(lapack_job *j, view v) {
  const double *norm = read_doubles(
      j, job_measure_view(j, reduce(j, REDUCE_MAX, reduce_columns(j, REDUCE_MODULI, v))));
  return norm ? *norm : 0;
}

view row_order(lapack_job *j, view ipiv, int64_t rows, gpu_status if_invalid) {
  const view order = job_host_matrix(j, TYPE_INT32, rows, 1);
  for (int64_t member = 0; order.data && ipiv.data && member < j->batch; member++) {
    const char *pivots = view_matrix(&ipiv, member);
    int32_t *row = (int32_t *)view_matrix(&order, member);
    for (int64_t i = 0; i < rows; i++)
      row[i] = (int32_t)i;
    for (int64_t i = 0; i < ipiv.rows; i++) {
      const int64_t pivot =
          (ipiv.type == TYPE_INT64 ? ((const int64_t *)pivots)[i] : ((const int32_t *)pivots)[i]) -
          1;
      if (!channel_require(j->channel, pivot >= (if_invalid == GPU_WRONG ? i : 0) && pivot < rows,
                           if_invalid))
        break;
      const int32_t other = row[pivot];
      row[pivot] = row[i];
      row[i] = other;
    }
  }
  return job_write(j, &order);
}

view permuted(lapack_job *j, view x, view order, bool is_inverse) {
  const view made = job_matrix_of(j, x.type, view_height(&x), view_width(&x));
  map(j, is_inverse ? MAP_SCATTER_ROWS : MAP_GATHER_ROWS, made, 1, x, order, 0);
  return made;
}

view reversed(lapack_job *j, view v) {
  const view made = job_matrix_of(j, v.type, view_height(&v), view_width(&v));
  map(j, MAP_REVERSE, transposed(made), 1, transposed(v), v, 0);
  return made;
}

static void multiply_thin(lapack_job *j, view c, double complex alpha, view a, view b,
                          double complex beta, int mode) {
  const int lanes = lanes_for_rows(j, a);
  launch(j, &(kernel_command){
                KERNEL_GEMV, c.type, .blocks = blocks_for_rows(a, lanes) * (int32_t)view_width(&c),
                .lanes = lanes, .mode = mode, .alpha = alpha, .beta = beta, .operands = {a, b, c}});
}

void multiply(lapack_job *j, view c, double complex alpha, view a, view b, double complex beta) {
  assert(view_height(&a) == view_height(&c) && view_width(&a) == view_height(&b) &&
         view_width(&b) == view_width(&c));
  if (view_is_empty(&c))
    return;
  if (view_width(&c) > 2) {
    channel_run_blas(
        j->channel, STREAM_COMPUTE,
        &(blas_op){OP_PRODUCT, type_precision(c.type), alpha, beta, a, b, c, j->batch});
    return;
  }
  const shape symmetry = a.shape;
  a.shape = symmetry == SHAPE_FULL ? SHAPE_FULL : SHAPE_TRIANGULAR;
  multiply_thin(j, c, alpha, a, b, beta, 0);
  if (symmetry != a.shape) /* the other triangle is the mirror of this one */
    multiply_thin(j, c, alpha, view_mirror(a, symmetry), b, 1, GEMV_SKIPS_DIAGONAL);
}

view product(lapack_job *j, view a, view b) {
  const view c = job_matrix_of(j, a.type, view_height(&a), view_width(&b));
  multiply(j, c, 1, a, b, 0);
  return c;
}

/* A batched product has one stride, so the shorter of the two series is a loop. */
void multiply_blocks(lapack_job *j, view c, view a, view b, int64_t count, const int64_t steps[3]) {
  const bool loops_members = j->batch < count;
  for (int64_t turn = 0; turn < min64(j->batch, count) && job_is_ok(j); turn++) {
    blas_op o = {OP_PRODUCT, type_precision(c.type), 1, 0, a, b, c, max64(j->batch, count)};
    view *views[] = {&o.a, &o.b, &o.c};
    for (int i = 0; i < 3; i++) {
      views[i]->data += turn * (loops_members ? views[i]->stride : steps[i]) * c.size;
      views[i]->stride = loops_members ? steps[i] : views[i]->stride;
    }
    channel_run_blas(j->channel, STREAM_COMPUTE, &o);
  }
}

view tridiagonal_product(lapack_job *j, const view bands[3], view x) {
  const view y = job_matrix(j, x.rows, x.cols);
  map(j, MAP_MULTIPLY, y, 1, x, bands[0], 0);
  if (!view_is_empty(&bands[1]))
    map(j, MAP_MULTIPLY, from(y, 1, 0), 1, x, bands[1], 1);
  map(j, MAP_MULTIPLY, part(y, 0, x.rows - 1, 0, x.cols), 1, from(x, 1, 0), bands[2], 1);
  return y;
}

void substitute(lapack_job *j, view t, view x, bool from_right) {
  if (!view_is_empty(&x))
    channel_run_blas(j->channel, STREAM_COMPUTE,
                     &(blas_op){OP_SOLVE, type_precision(x.type), 1, 1, from_right ? x : t,
                                from_right ? t : x, x, j->batch});
}

bool vendor_has(lapack_job *j, factorisation routine) {
  channel_next(j->channel, COMMAND_FACTOR, STREAM_COMPUTE)->factor =
      (factor_command){.routine = routine};
  channel_ask(j->channel);
  return job_is_ok(j);
}

view vendor_factor(lapack_job *j, factorisation routine, view a, view tau, view vectors) {
  const view integers =
      job_matrix_of(j, TYPE_INT32, 1 + (routine == FACTOR_GETRF ? min64(a.rows, a.cols) : 0), 1);
  job_admit_uploads(j);
  channel_next(j->channel, COMMAND_FACTOR, STREAM_COMPUTE)->factor =
      (factor_command){routine, a.type, j->batch, a, tau, integers, vectors};
  channel_post(j->channel);
  return integers;
}
