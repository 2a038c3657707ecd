/* R's own QR and least squares: dqrdc2 and dqrls. Columns keep their order, but one whose norm has
 * fallen below tol times what it was goes to the end, and does not count towards the rank. */
#include "gpu/lapack/routines.h"

static bool was_negligible(const double *table, int64_t columns, int64_t place) {
  return table[place + COLUMN_NORM * columns] < table[place + COLUMN_WEIGHT * columns];
}

/* The columns that a wide matrix has left over stand in this order: those that were never reached,
 * and then those that were passed over. Returns the place that each column is to come from. */
static view places_for_left_overs(lapack_job *j, const double *table, int64_t rows,
                                  int64_t columns) {
  const view host = job_host_matrix(j, TYPE_INT32, columns, 2);
  int32_t *places = (int32_t *)host.data;
  for (int64_t place = 0; table && places && place < columns; place++) {
    const double source = table[place + COLUMN_SOURCE * columns];
    if (!channel_require(j->channel, source >= 0 && source < (double)columns, GPU_WRONG))
      break;
    places[place] = places[columns + (int64_t)source] = (int32_t)place;
  }
  for (int64_t i = 1, next = rows; table && places && job_is_ok(j) && i < columns; i++) {
    const int32_t place =
        places[columns + ((int64_t)table[rows - 1 + COLUMN_SOURCE * columns] + i) % columns];
    if (place >= rows && next < columns)
      places[next++] = place;
  }
  return job_write(j, &host);
}

/* LAPACK skips a column that has only zeros below the diagonal. LINPACK reflects it, unless it is
 * zero or in the last row, which negates that row of R. */
static void reflect_every_column(lapack_job *j, view a, view tau) {
  const int64_t count = min64(a.rows - 1, a.cols);
  double *signs = read_doubles(j, diagonal(a)), *scalars = read_doubles(j, tau);
  for (int64_t i = 0; scalars && i < count; i++) {
    signs[i] = scalars[i] == 0 && signs[i] != 0 ? -1 : 1;
    scalars[i] = signs[i] < 0 ? 2 : scalars[i];
  }
  const view r = upper(top_rows(a, count));
  map(j, MAP_MULTIPLY, r, 1, r, write_doubles(j, signs, tau.rows), 0);
  copy(j, tau, write_doubles(j, scalars, tau.rows));
}

/* qty = Q^T y, b = R^-1 qty and rsd = y - A b, by the first `rank` reflectors and columns. */
static void fit(lapack_job *j, const lapack_op *op, view a, view tau, int64_t rank) {
  const view qty = full_input(j, &op->in.b), b = job_matrix(j, a.cols, qty.cols);
  const reflectors q = reflectors_from(j, a, top_rows(tau, rank));
  require_moderate(j, qty);
  apply_checked(j, &q, true, qty);
  set(j, b, 0, 0);
  copy(j, top_rows(b, rank), qty);
  if (rank)
    solve_left(j, upper(part(a, 0, rank, 0, rank)), top_rows(b, rank));
  const view rsd = duplicate(j, qty);
  set(j, top_rows(rsd, rank), 0, 0);
  apply_checked(j, &q, false, rsd);
  job_output(j, &op->out.b, b);
  job_output(j, &op->out.rsd, rsd);
  if (rank)
    job_output(j, &op->out.qty, qty);
}

/* LINPACK keeps tau v below the diagonal, and tau in qraux. Past the last reflector, qraux holds
 * what is left of each column's norm. */
static void qrls(lapack_job *j, const lapack_op *op) {
  view a = full_input(j, &op->in.a);
  const int64_t m = a.rows, n = a.cols, count = min64(m - 1, n);
  qr_details details = {PIVOT_IS_LIMITED, .tolerance = op->tolerance};
  require_moderate(j, a);
  const reflectors unused = qr_factor_with(j, a, &details);
  reflectors_free(j, &unused);
  const double *table = read_doubles(j, details.table);
  int64_t rank = 0;
  while (table && rank < min64(m, n) && !was_negligible(table, n, rank))
    rank++;
  view order = column_order(&details);
  if (m < n) {
    const view places = places_for_left_overs(j, table, m, n);
    order = permuted(j, order, places, false);
    a = duplicate(j, transposed(permuted(j, transposed(a), places, false)));
  }
  reflect_every_column(j, a, details.tau);
  if (!view_is_empty(&op->in.b))
    fit(j, op, a, details.tau, rank);

  const view below = with_shape(columns(from(a, 1, 0), 0, count), SHAPE_TRIANGULAR, false, false);
  const view qraux = job_matrix(j, n, 1), last_row = transposed(from(a, m - 1, count));
  map(j, MAP_MULTIPLY, below, 1, below, transposed(details.tau), 0);
  copy(j, top_rows(qraux, count), details.tau);
  map(j, MAP_ABS, from(qraux, count, 0), 1, last_row, last_row, 0);
  job_output(j, &op->out.a, a);
  job_output(j, &op->out.tau, qraux);
  job_output(j, &op->out.ipiv, permuted(j, job_input(j, &op->in.ipiv), order, false));
  output_number(j, &op->out.scalar, (double)rank);
}

/* LINPACK takes a dot product and an axpy for each pair of columns, mostly within the cache. */
static lapack_work qrls_work(const lapack_op *op) {
  const double m = longer_side(op), n = shorter_side(op);
  const double flops = householder_flops(m, n) + 8 * m * n * (double)op->in.b.cols;
  return (lapack_work){flops, householder_flops(m, n) / 4, n, 2.1 * m * n, .serial = flops / 8};
}

const lapack_routine lapack_qrls = {qrls, qrls_work, .cpu = {0.5, 0}, .gpu = {0.3, 24},
                                    .most_elements = VENDOR_MOST_ELEMENTS};
