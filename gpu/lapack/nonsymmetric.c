/* The eigenvalues and right eigenvectors of any square matrix: geev and geevx. */
#include "core/host/dyncall.h"
#include "gpu/lapack/reduction.h"
#include "gpu/lapack/routines.h"

/* What gebal has done. `scale` holds its factors from ilo to ihi, and its interchanges outside. */
typedef struct {
  int64_t ilo, ihi;
  view scale;
} balancing;

/* Whether gebal would find nothing to do: off the diagonal, no row or column is zero, and each
 * row's norm is within a factor of two of its column's. */
static bool is_balanced(lapack_job *j, view a) {
  const view off_diagonal = duplicate(j, a);
  set(j, diagonal(off_diagonal), 0, 0);
  const double *of_columns = read_doubles(j, reduce_columns(j, REDUCE_NORM, off_diagonal));
  const double *of_rows = read_doubles(j, reduce_columns(j, REDUCE_NORM, transposed(off_diagonal)));
  job_free(j, off_diagonal);
  for (int64_t i = 0; of_rows && i < a.rows; i++)
    if (!(of_columns[i] < 1.99 * of_rows[i] && of_rows[i] < 1.99 * of_columns[i]))
      return false;
  return true;
}

/* Integers are passed in 64 bits, which read the same at either width. */
static balancing balance(lapack_job *j, const lapack_op *op, view a) {
  int64_t n = a.rows, info = 0;
  balancing b = {1, n, job_matrix_of(j, TYPE_D, n, 1)};
  set(j, b.scale, 1, 1);
  if (op->balance == 'N' || is_balanced(j, a))
    return b;
  const view scale = job_host_matrix(j, real_type(j), n, 1), host = job_read(j, a, j->type);
  if (!host.data)
    return b;
  dyncall(op->gebal, &(dyncall_arguments){.words = {(uintptr_t)&op->balance, (uintptr_t)&n,
                                                    (uintptr_t)host.data, (uintptr_t)&n,
                                                    (uintptr_t)&b.ilo, (uintptr_t)&b.ihi,
                                                    (uintptr_t)scale.data, (uintptr_t)&info, 1}});
  /* LAPACK is quick with a matrix that is mostly triangular. */
  channel_require(j->channel, !info && 2 * (b.ihi - b.ilo + 1) >= n, GPU_UNSUITED);
  const view balanced = job_write(j, &host);
  copy(j, a, balanced);
  job_free(j, balanced);
  copy(j, b.scale, job_write(j, &scale));
  return b;
}

/* The vectors of the matrix as it was given: scaled, and with the interchanges undone. */
static view unbalanced(lapack_job *j, const balancing *b, view v) {
  const int64_t n = v.rows, inner = b->ihi - b->ilo + 1;
  const view scaled = part(v, b->ilo - 1, inner, 0, n), host = job_host_matrix(j, TYPE_INT32, n, 1);
  map(j, MAP_MULTIPLY, scaled, 1, scaled, from(b->scale, b->ilo - 1, 0), 0);
  if (inner == n)
    return v;
  const double *partners = read_doubles(j, b->scale);
  int32_t *order = (int32_t *)host.data;
  for (int64_t i = 0; partners && i < n; i++)
    order[i] = (int32_t)i;
  for (int64_t turn = 0; partners && turn < n - inner; turn++) {
    const int64_t i = turn < b->ilo - 1 ? b->ilo - 2 - turn : turn + inner;
    const int64_t partner = clamp64((int64_t)partners[i] - 1, 0, n - 1);
    const int32_t row = order[i];
    order[i] = order[partner];
    order[partner] = row;
  }
  return permuted(j, v, job_write(j, &host), false);
}

/* The columns of what the host makes of the eigenvalues. A V = V B, where B has a block of order 2
 * for each complex pair of a real matrix. */
enum { B_BANDS, TRACES = 3, SPECTRUM_COLUMNS };

static view spectrum_of(lapack_job *j, view w, int64_t n) {
  const view host = job_host_matrix(j, TYPE_Z, n + 2, SPECTRUM_COLUMNS);
  const double complex *given = read_numbers(j, w);
  double complex *b = (double complex *)host.data, traces[3] = {};
  for (int64_t i = 0; given && i < n; i++) {
    const double imaginary = w.rows > n ? creal(given[n + i]) : 0;
    const int64_t twin = i + (imaginary > 0) - (imaginary < 0);
    channel_require(j->channel,
                    twin == i || (twin >= 0 && twin < n && given[twin] == given[i] &&
                                  given[n + twin] == -imaginary),
                    GPU_WRONG);
    b[i] = given[i];
    b[i + host.ld] = twin > i ? -imaginary : 0;
    b[i + 2 * host.ld] = twin > i ? imaginary : 0;
    traces[0] += given[i];
    traces[1] += given[i] * given[i] - imaginary * imaginary;
    traces[2] += twin >= i;
  }
  for (int i = 0; given && i < COUNT_OF(traces); i++)
    b[i + TRACES * host.ld] = i < 2 ? traces[i] : csqrt(traces[i]);
  return job_write(j, &host);
}

/* The traces of A and of A^2 are the sums of the eigenvalues and of their squares, however
 * ill-conditioned those are. */
static void require_traces(lapack_job *j, view a, view traces, measure norm) {
  const view ones = job_matrix(j, a.rows, 1), products = job_matrix(j, a.rows, a.rows);
  const double bound = rounding_bound(j, a.rows);
  set(j, ones, 1, 1);
  map(j, MAP_MULTIPLY, products, 1, a, transposed(a), 0);
  require_close(j, product(j, transposed(ones), diagonal(a)), element(traces, 0), bound, norm,
                MEASURE_ONE);
  require_close(j, product(j, transposed(ones), product(j, products, ones)), element(traces, 1),
                bound, norm, norm);
  job_free(j, products);
}

/* A V x = V B x, and each vector has the norm 1. */
static void require_right_vectors(lapack_job *j, view a, view spectrum, view v, measure norm) {
  const view x = probe(j, a.rows),
             bands[] = {columns(spectrum, B_BANDS, 1), columns(spectrum, B_BANDS + 1, 1),
                        columns(spectrum, B_BANDS + 2, 1)};
  const measure expected = reduce(j, REDUCE_MAX, part(spectrum, 2, 1, TRACES, 1));
  require_close(j, product(j, a, product(j, v, x)), product(j, v, tridiagonal_product(j, bands, x)),
                rounding_bound(j, a.rows), norm, MEASURE_ONE);
  job_require(j, (condition){reduce(j, REDUCE_NORM, v), expected, rounding_bound(j, a.rows),
                             expected, MEASURE_ONE, GPU_WRONG});
}

static void geev(lapack_job *j, const lapack_op *op) {
  if (!vendor_has(j, FACTOR_GEEV))
    return;
  const view a = full_input(j, &op->in.a);
  const int64_t n = a.rows;
  require_moderate(j, a);
  const balancing b = balance(j, op, a);
  if (!view_is_empty(&op->out.scalar))
    output_number(j, &op->out.scalar, one_norm(j, a));
  const view scale = normalise(j, a), schur = duplicate(j, a);
  const measure norm = reduce(j, REDUCE_NORM, a);
  const view w = job_matrix(j, precision_is_complex(op->precision) ? n : 2 * n, 1);
  view v = job_matrix(j, n, op->out.u.cols);
  const view info = vendor_factor(j, FACTOR_GEEV, schur, w, v);
  job_require(j, (condition){reduce(j, REDUCE_MAX, info), MEASURE_ZERO, 0, MEASURE_ONE, MEASURE_ONE,
                             GPU_WRONG});
  const view spectrum = spectrum_of(j, w, n);
  require_traces(j, a, columns(spectrum, TRACES, 1), norm);
  if (!view_is_empty(&v)) {
    require_right_vectors(j, a, spectrum, v, norm);
    v = unbalanced(j, &b, v);
    launch(j, &(kernel_command){KERNEL_STANDARDISE, PRECISION_Z, .blocks = (int32_t)n, .lanes = 1,
                                .operands = {v, from(w, n, 0)}});
    require_finite(j, v);
  }
  if (!view_is_empty(&op->out.a)) { /* the Schur form has the same traces, and the same norm */
    const view below =
        with_shape(from(schur, min64(n, precision_is_complex(op->precision) ? 1 : 2), 0),
                   SHAPE_TRIANGULAR, false, false);
    set(j, below, 0, 0);
    require_traces(j, schur, columns(spectrum, TRACES, 1), norm);
    job_require(j, (condition){reduce(j, REDUCE_NORM, schur), norm, rounding_bound(j, n), norm,
                               MEASURE_ONE, GPU_WRONG});
    map(j, MAP_RESTORE, schur, 1, schur, scale, 0);
  }
  map(j, MAP_RESTORE, w, 1, w, scale, 0);
  job_output(j, &op->out.a, schur);
  job_output(j, &op->out.w, top_rows(w, n));
  job_output(j, &op->out.wi, from(w, n, 0));
  job_output(j, &op->out.u, v);
  job_output(j, &op->out.b, b.scale);
  output_number(j, &op->out.ilo, (double)b.ilo);
  output_number(j, &op->out.ihi, (double)b.ihi);
}

/* Much of the QR iteration is serial on either side. */
static lapack_work geev_work(const lapack_op *op) {
  const double n = shorter_side(op), cube = n * n * n;
  return (lapack_work){(view_is_empty(&op->out.u) ? 10 : 26) * cube, cube / 3, n, 4 * n * n,
                       300 * n * n};
}

const lapack_routine lapack_geev = {geev,
                                    geev_work,
                                    .cpu = {0.2, 0},
                                    .gpu = {0.05, 190},
                                    .most_elements = SPECTRAL_MOST_ELEMENTS,
                                    .has_free_order = true};
