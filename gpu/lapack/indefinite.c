/* P A P^T = L D L^T or L D L^H, with Bunch and Kaufman's pivoting: sytrf, sytrs and sysv, and their
 * Hermitian twins. The upper form is the lower form of A with its rows and columns reversed. */
#include "gpu/lapack/routines.h"

#include <math.h>

enum { PANEL = 64, MOST_LANES = 8 };

/* Reverses the rows and the columns in place, if the op is in the upper form. */
static view as_lower(lapack_job *j, view a) {
  if (j->op->in.a.upper) {
    const view half = job_matrix(j, a.rows, a.rows);
    map(j, MAP_REVERSE, half, 1, transposed(a), a, 0);
    map(j, MAP_REVERSE, a, 1, transposed(half), a, 0);
    job_free(j, half);
  }
  return a;
}

/* Turns pivots on the host from one form to the other, if the op is in the upper form. */
static void mirror_pivots(const lapack_job *j, double *ipiv, int64_t n) {
  for (int64_t i = 0; ipiv && j->op->in.a.upper && i <= n - 1 - i; i++) {
    const double first = ipiv[i], last = ipiv[n - 1 - i];
    ipiv[i] = copysign((double)n + 1, last) - last;
    ipiv[n - 1 - i] = copysign((double)n + 1, first) - first;
  }
}

/* Returns sytrf's lower form of a full matrix, which is overwritten, and its pivots on the host. */
static view bunch_kaufman(lapack_job *j, view a, shape symmetry, double **ipiv) {
  const int64_t n = a.rows;
  const view table = job_matrix_of(j, TYPE_D, max64(n, LDL_FIELDS), LDL_FIELDS),
             current = job_matrix(j, n, 2);
  const view p = job_matrix(j, n, PANEL + 1), q = job_matrix(j, n, PANEL + 1),
             stored = job_matrix(j, n, n);
  const int lanes = (int)floor_power_of_two(min64(MOST_LANES, n / 32));
  const int32_t mode = symmetry == SHAPE_HERMITIAN ? LDL_IS_HERMITIAN : 0;
  set(j, stored, 0, 0);
  set(j, table, 0, 0);
  map(j, MAP_COUNT, columns(table, LDL_PLACE, 2), 0, table, table, 0);
  for (int64_t k = 0; k < n && job_is_ok(j); k++) {
    if (k && k % PANEL == 0)
      multiply(j, a, -1, p, view_mirror(q, symmetry), 1);
    if (k % PANEL == 0) {
      set(j, p, 0, 0);
      set(j, q, 0, 0);
    }
    kernel_command step = {
        KERNEL_INSPECT,
        PRECISION_Z,
        .m = (int32_t)k,
        .blocks = (int32_t)ceil_div(n, KERNEL_THREADS / lanes),
        .lanes = lanes,
        .mode = mode,
        .operands = {a, columns(p, 0, k % PANEL + 2), q, current, table, stored}};
    launch(j, &step);
    step.mode |= LDL_SECOND;
    launch(j, &step);
    step.kernel = KERNEL_ELIMINATE;
    launch(j, &step);
  }
  *ipiv = read_doubles(j, part(table, 0, n, LDL_IPIV, 1));
  return stored;
}

/* The columns of what the host works out from the pivots and D. */
enum { D_BANDS, INVERSE_BANDS = 3, KEEPS_BELOW = 6, SWAP, FIRST_SWAP, PLAN_COLUMNS };

/* Fills in the rows of one pivot, whose diagonal and the entry below are there already. Returns its
 * size, as the least that its inverse multiplies by. */
static double invert_pivot(double complex *row, int64_t n, bool is_pair, shape symmetry) {
  double complex *d = row + D_BANDS * n, *inverse = row + INVERSE_BANDS * n;
  const double complex below = is_pair ? d[n] : 0,
                       above = symmetry == SHAPE_HERMITIAN ? conj(below) : below;
  const double complex last = is_pair ? d[1] : 1, determinant = d[0] * last - below * above;
  for (int i = 0; i <= is_pair; i++) {
    d[i + n] = i ? 0 : below;
    d[i + 2 * n] = i ? 0 : above;
    inverse[i] = (i ? d[0] : last) / determinant;
    inverse[i + n] = -d[i + n] / determinant;
    inverse[i + 2 * n] = -d[i + 2 * n] / determinant;
    row[i + KEEPS_BELOW * n] = i == is_pair;
  }
  return is_pair ? cabs(determinant) / (cabs(d[0]) + cabs(below) + cabs(last)) : cabs(d[0]);
}

/* Also makes the pivots plain interchanges, in `swaps`. */
static void plan_factors(lapack_job *j, const double *ipiv, double complex *plan, view swaps,
                         double least_ratio) {
  const int64_t n = swaps.rows;
  double least = INFINITY, greatest = 0;
  for (int64_t k = 0, last; k < n; k = last + 1) {
    last = k + (ipiv[k] < 0);
    const double partner = fabs(ipiv[k]);
    if (!channel_require(j->channel,
                         last < n && ipiv[last] == ipiv[k] && partner > (double)last &&
                             partner <= (double)n,
                         least_ratio ? GPU_WRONG : GPU_UNSUITED))
      return;
    const double size = invert_pivot(plan + k, n, last > k, j->op->in.a.shape);
    least = size >= least ? least : size;
    greatest = fmax(greatest, size);
    channel_require(j->channel, size > (real_type(j) == TYPE_D ? 0x1p-450 : 0x1p-55), GPU_SINGULAR);
    for (int64_t i = k; i <= last; i++) {
      ((int32_t *)swaps.data)[i] = (int32_t)(i == last ? partner : (double)i + 1);
      plan[i + SWAP * n] = ((int32_t *)swaps.data)[i] - 1;
      plan[i + FIRST_SWAP * n] = (double)last + 1;
    }
  }
  channel_require(j->channel, least >= least_ratio * greatest, GPU_SINGULAR);
}

/* sytrf applies each interchange to later columns only. With all of them applied, L is a triangle.
 * Factors that we made must have pivots within `least_ratio` of each other; it is 0 for others. */
static ldl_factors unpack_factors(lapack_job *j, view stored, const double *ipiv,
                                  double least_ratio) {
  const int64_t n = stored.rows;
  ldl_factors f = {.l = duplicate(j, unit_lower(stored)), .symmetry = j->op->in.a.shape};
  const view gathered = job_matrix_of(j, TYPE_Z, n, PLAN_COLUMNS),
             swaps = job_host_matrix(j, TYPE_INT32, n, 1);
  copy(j, columns(gathered, D_BANDS, 1), diagonal(stored));
  copy(j, part(gathered, 0, n - 1, D_BANDS + 1, 1), diagonal(from(stored, 1, 0)));
  const view host = job_read(j, gathered, TYPE_Z);
  if (host.data)
    plan_factors(j, ipiv, (double complex *)host.data, swaps, least_ratio);
  const view plan = job_write(j, &host), below = diagonal(from(f.l, 1, 0));
  for (int band = 0; band < 3; band++) {
    f.d[band] = columns(plan, D_BANDS + band, 1);
    f.d_inverse[band] = columns(plan, INVERSE_BANDS + band, 1);
  }
  map(j, MAP_MULTIPLY, below, 1, below, columns(plan, KEEPS_BELOW, 1), 0);
  launch(j, &(kernel_command){KERNEL_INTERCHANGE, PRECISION_Z,
                              .blocks = (int32_t)ceil_div(n, KERNEL_THREADS), .lanes = 1,
                              .operands = {f.l, columns(plan, SWAP, 2)}});
  f.l = unit_lower(f.l);
  f.order = row_order(j, job_is_ok(j) ? swaps : (view){}, n, GPU_UNSUITED);
  if (j->op->in.a.upper) { /* row i of the reversed matrix is row n - 1 - i */
    const view last = job_matrix_of(j, TYPE_INT32, n, 1);
    set(j, last, (double)n - 1, (double)n - 1);
    map(j, MAP_COPY, f.order, 1, last, last, -1);
  }
  return f;
}

ldl_factors given_ldl(lapack_job *j, const lapack_op *op) {
  const view stored = as_lower(j, full_input(j, &op->in.a));
  double *ipiv = read_doubles(j, job_input(j, &op->in.ipiv));
  require_moderate(j, stored);
  mirror_pivots(j, ipiv, stored.rows);
  const ldl_factors f = unpack_factors(j, stored, ipiv, 0);
  job_free(j, stored);
  return f;
}

/* x = P^T L^-H D^-1 L^-1 P b */
view ldl_solve(lapack_job *j, const ldl_factors *f, view b, triangular_solver *solve) {
  const view y = permuted(j, b, f->order, false);
  solve(j, f->l, y);
  const view z = tridiagonal_product(j, f->d_inverse, y);
  job_free(j, y);
  solve(j, view_mirror(f->l, f->symmetry), z);
  const view x = permuted(j, z, f->order, true);
  job_free(j, z);
  return x;
}

static void solve_given_sides(lapack_job *j, const lapack_op *op, const ldl_factors *f) {
  const view b = full_input(j, &op->in.b);
  require_moderate(j, b);
  job_output(j, &op->out.b, ldl_solve(j, f, b, solve_left));
}

static void sysv(lapack_job *j, const lapack_op *op) {
  const view a = full_input(j, &op->in.a), x = probe(j, a.rows), before = product(j, a, x);
  const measure norm = require_moderate(j, a);
  double *ipiv;
  const view stored = bunch_kaufman(j, as_lower(j, a), op->in.a.shape, &ipiv);
  job_free(j, a);
  const ldl_factors f = unpack_factors(j, stored, ipiv, pivot_noise(j));

  /* P A x = L D L^H P x */
  const view half = product(j, view_mirror(f.l, f.symmetry), permuted(j, x, f.order, false));
  require_close(j, product(j, f.l, tridiagonal_product(j, f.d, half)),
                permuted(j, before, f.order, false), rounding_bound(j, a.rows), norm, MEASURE_ONE);
  mirror_pivots(j, ipiv, a.rows);
  job_output(j, &op->out.ipiv, write_doubles(j, ipiv, a.rows));
  job_output(j, &op->out.a, as_lower(j, stored));
  if (!view_is_empty(&op->in.b))
    solve_given_sides(j, op, &f);
}

static void sytrs(lapack_job *j, const lapack_op *op) {
  const ldl_factors f = given_ldl(j, op);
  solve_given_sides(j, op, &f);
}

/* LAPACK's sytrs makes a rank-one update for each column. */
static lapack_work sytrs_work(const lapack_op *op) {
  const double n = shorter_side(op), sides = (double)op->in.b.cols;
  return (lapack_work){
      .flops = 2 * n * n * sides, .steps = n, .held = n * n + 3 * n * sides, .serial = n * n};
}

static lapack_work sysv_work(const lapack_op *op) {
  lapack_work w = sytrs_work(op);
  w.flops += pow(w.steps, 3) / 3;
  w.held += w.steps * w.steps;
  return w;
}

const lapack_routine lapack_sytrf = {sysv, sysv_work, .cpu = {0.2, 3}, .gpu = {0.08, 20},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_sytrs = {sytrs,
                                     sytrs_work,
                                     .cpu = {0.1, 1},
                                     .gpu = {0.5, 2.5},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
