/* The x that makes |A x - b| least, and is itself the shortest such: gels, gelsd, gelss and gelsy.
 */
#include "gpu/lapack/reduction.h"
#include "gpu/lapack/routines.h"

#include <math.h>

/* A, or A^H if A is wide. */
static view tall_input(lapack_job *j, const lapack_op *op) {
  const view given = full_input(j, &op->in.a);
  require_moderate(j, given);
  if (given.rows >= given.cols)
    return given;
  const view a = duplicate(j, adjoint(given));
  job_free(j, given);
  return a;
}

/* The right-hand sides, over zeros, with room for the solutions. */
static view sides_input(lapack_job *j, const lapack_op *op) {
  const view b = full_input(j, &op->in.b), x = job_matrix(j, view_height(&op->out.b), b.cols);
  require_moderate(j, b);
  set(j, x, 0, 0);
  copy(j, top_rows(x, b.rows), b);
  job_free(j, b);
  return x;
}

/* Factors a tall matrix as Q R. Its least-squares problem has x = R^-1 Q^H b, with the residual in
 * the rows below. The shortest solution for its adjoint is x = Q R^-H b. */
static void solve_full_rank(lapack_job *j, view a, bool is_adjoint, view x, double least_ratio) {
  const view r = upper(top_rows(a, a.cols));
  const reflectors q = qr_factor(j, a);
  require_regular(j, r, least_ratio);
  if (!is_adjoint)
    apply_checked(j, &q, true, x);
  solve_left(j, is_adjoint ? adjoint(r) : r, top_rows(x, a.cols));
  if (is_adjoint)
    apply_checked(j, &q, false, x);
}

static bool is_wide(const lapack_op *op) { return view_height(&op->in.a) < view_width(&op->in.a); }

static void gels(lapack_job *j, const lapack_op *op) {
  const view a = tall_input(j, op), x = sides_input(j, op);
  solve_full_rank(j, a, is_wide(op) != (op->trans != TRANS_N), x, pivot_noise(j));
  job_output(j, &op->out.a, is_wide(op) ? adjoint(a) : a);
  job_output(j, &op->out.b, x);
}

/* The reciprocals of the singular values that count, and zeros for the others. */
static view pseudo_inverse(lapack_job *j, const lapack_op *op, view s) {
  double *values = read_doubles(j, s);
  const double threshold = values ? op->tolerance * values[0] : 0;
  int64_t rank = 0;
  for (int64_t i = 0; values && i < s.rows; i++) {
    rank += values[i] > threshold;
    values[i] = values[i] > threshold ? 1 / values[i] : 0;
  }
  output_number(j, &op->out.scalar, (double)rank);
  return write_doubles(j, values, s.rows);
}

/* With A = Q R and R = U S V^H, x = V S^+ U^H Q^H b. For a wide A, whose adjoint is factored,
 * x = Q U S^+ V^H b. gelss also gives A's right singular vectors. */
static void gelsd(lapack_job *j, const lapack_op *op) {
  const view a = tall_input(j, op), x = sides_input(j, op), top = top_rows(x, a.cols);
  const reflectors q = qr_factor(j, a);
  const view r = duplicate(j, upper(top_rows(a, a.cols))), scale = normalise(j, r);
  view u, v;
  job_free(j, a);
  const view s = svd_by_bidiagonal(j, r, r.cols, &u, &v);
  map(j, MAP_RESTORE, s, 1, s, scale, 0);
  if (!is_wide(op))
    apply_checked(j, &q, true, x);
  const view c = checked_product(j, adjoint(is_wide(op) ? v : u), top);
  map(j, MAP_MULTIPLY, c, 1, c, pseudo_inverse(j, op, s), 0);
  copy(j, top, checked_product(j, is_wide(op) ? u : v, c));
  if (is_wide(op))
    apply_checked(j, &q, false, x);
  if (is_wide(op) && !view_is_empty(&op->out.vt)) {
    v = job_matrix(j, a.rows, a.cols);
    set(j, v, 0, 0);
    copy(j, top_rows(v, a.cols), u);
    apply_checked(j, &q, false, v);
  }
  job_output(j, &op->out.vt, adjoint(v));
  job_output(j, &op->out.w, s);
  job_output(j, &op->out.b, x);
}

/* Bischof's incremental estimate of an extreme singular value of a triangle, with its left vector.
 */
typedef struct {
  double value;
  double complex *vector;
} extreme;

static double complex phase_of(double complex x) { return x != 0 ? x / cabs(x) : 1; }

/* Adds the k-th column. The new vector mixes the old one and a unit vector, as the singular vector
 * of a 2 x 2 triangle says. */
static void extend(extreme *e, bool is_largest, const double complex *column, int64_t k) {
  double complex alpha = 0;
  for (int64_t i = 0; i < k; i++)
    alpha += conj(e->vector[i]) * column[i];
  const double f = e->value, g = cabs(alpha), h = cabs(column[k]);
  /* cabs stands in for hypot, whose symbol would need glibc 2.35. */
  const double largest =
      (cabs(__builtin_complex(f + h, g)) + cabs(__builtin_complex(f - h, g))) / 2;
  const double angle = atan2(2 * g * h, f * f + g * g - h * h) / 2;
  const double complex old = (is_largest ? cos(angle) : -sin(angle)) * phase_of(alpha);
  for (int64_t i = 0; i < k; i++)
    e->vector[i] *= old;
  e->vector[k] = (is_largest ? sin(angle) : cos(angle)) * phase_of(column[k]);
  e->value = is_largest ? largest : f * h / largest;
}

/* The order of the largest leading triangle whose estimated condition is within 1 / rcond. */
static int64_t well_conditioned_order(lapack_job *j, view triangle, double rcond) {
  const int64_t n = triangle.rows;
  double complex *vectors = (double complex *)job_host_matrix(j, TYPE_Z, n, 2).data;
  const double complex *r = read_numbers(j, triangle);
  if (!r || r[0] == 0)
    return 0;
  extreme least = {cabs(r[0]), vectors}, greatest = {cabs(r[0]), vectors + n};
  least.vector[0] = greatest.vector[0] = 1;
  for (int64_t k = 1; k < n; k++) {
    extend(&least, false, r + k * n, k);
    extend(&greatest, true, r + k * n, k);
    if (!(greatest.value * rcond <= least.value))
      return k;
  }
  return n;
}

/* Finds the shortest solution of [R11 R12] x = c in place, and turns those rows into tzrzf's form,
 * [T 0] Z. That is the QR factorisation of their adjoint, with R11's rows and columns reversed. */
static void solve_trapezoid(lapack_job *j, view rows, view x) {
  const int64_t rank = rows.rows;
  const view w = job_matrix(j, rows.cols, rank), corner = top_rows(w, rank),
             top = top_rows(x, rank);
  map(j, MAP_REVERSE, w, 1, adjoint(upper(rows)), w, 0);
  copy(j, corner, reversed(j, corner));
  copy(j, top, reversed(j, top));
  solve_full_rank(j, w, true, x, 0);
  copy(j, top, reversed(j, top));
  map(j, MAP_REVERSE, adjoint(upper(columns(rows, 0, rank))), 1, reversed(j, corner), w, 0);
  copy(j, from(rows, 0, rank), reversed(j, transposed(from(w, rank, 0))));
}

/* With A P = Q R, the rows of R that count make a wide system of full rank. */
static void gelsy(lapack_job *j, const lapack_op *op) {
  const view a = full_input(j, &op->in.a), x = sides_input(j, op), solution = top_rows(x, a.cols);
  const int64_t shorter = min64(a.rows, a.cols);
  qr_details details = {.rule = PIVOT_ON_NORM};
  require_moderate(j, a);
  const reflectors q = qr_factor_with(j, a, &details);
  const int64_t rank = well_conditioned_order(j, part(a, 0, shorter, 0, shorter), op->tolerance);
  apply_checked(j, &q, true, top_rows(x, a.rows));
  set(j, from(solution, rank, 0), 0, 0);
  if (rank == a.cols)
    solve_left(j, upper(top_rows(a, rank)), solution);
  else if (rank)
    solve_trapezoid(j, top_rows(a, rank), solution);
  copy(j, solution, permuted(j, solution, column_order(&details), true));
  job_output(j, &op->out.a, a);
  job_output(j, &op->out.b, x);
  output_column_order(j, &details);
  output_number(j, &op->out.scalar, (double)rank);
}

static lapack_work gels_work(const lapack_op *op) {
  const double m = longer_side(op), n = shorter_side(op), sides = (double)view_width(&op->in.b);
  return (lapack_work){.flops = householder_flops(m, n) + 4 * m * n * sides,
                       .steps = n,
                       .held = 2.1 * m * n + m * sides};
}

static lapack_work gelsd_work(const lapack_op *op) {
  lapack_work w = gels_work(op);
  w.flops += 8 * pow(w.steps, 3) / 3;
  w.streamed = 2 * pow(w.steps, 3) / 3;
  w.held += 6 * w.steps * w.steps;
  return w;
}

static lapack_work gelsy_work(const lapack_op *op) {
  lapack_work w = gels_work(op);
  w.streamed = householder_flops(longer_side(op), w.steps) / 4;
  return w;
}

const lapack_routine lapack_gels = {gels, gels_work, .cpu = {0.25, 3}, .gpu = {0.2, 5.5},
                                    .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_gelsd = {gelsd, gelsd_work, .cpu = {0.12, 15}, .gpu = {0.15, 28},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
const lapack_routine lapack_gelsy = {gelsy, gelsy_work, .cpu = {0.08, 3}, .gpu = {0.3, 24},
                                     .most_elements = VENDOR_MOST_ELEMENTS};
