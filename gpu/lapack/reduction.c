/* All three are blocked as LAPACK's latrd and labrd are. Within a panel the matrix stands for
 * A - P Q^H, and each step makes one reflector from the vector x, adds a column to P and to Q, and
 * brings the next x up to date. A step from the right is a step from the left on A^H = A^H - Q P^H.
 * When the panel is full, one product applies it to the rest of A. */
#include "gpu/lapack/reduction.h"

#include <math.h>

enum { PANEL = 64, UPDATE_LANES = 8 };

typedef struct {
  lapack_job *job;
  view p, q;
  view x, products;
  int64_t width; /* the columns of P and Q that are in use */
} panel;

static panel panel_begin(lapack_job *j, view a) {
  const int64_t longer = max64(a.rows, a.cols), width = min64(PANEL, 2 * min64(a.rows, a.cols));
  const panel s = {j,
                   job_matrix(j, a.rows, width),
                   job_matrix(j, a.cols, width),
                   job_matrix(j, longer, 1),
                   job_matrix(j, longer + PANEL, 1),
                   0};
  copy(j, part(s.x, 0, a.rows, 0, 1), columns(a, 0, 1));
  return s;
}

static void panel_end(const panel *s) {
  job_free(s->job, s->products);
  job_free(s->job, s->x);
  job_free(s->job, s->q);
  job_free(s->job, s->p);
}

/* The rows of P or Q from the i-th on, with `more` columns after those in use. */
static view in_use(const panel *s, view factor, int64_t i, int64_t more) {
  return columns(from(factor, i, 0), 0, s->width + more);
}

static int panel_lanes(const panel *s) {
  return (int)floor_power_of_two(min64(UPDATE_LANES, ceil_div(s->width, 4)));
}

/* Makes the reflector that clears column k of m below row i, where m is A or A^H and p its side of
 * the panel. */
static void reflect(const panel *s, view m, view p, int64_t i, int64_t k, view tau, view beta) {
  const view rest = adjoint(from(m, i, k));
  const int lanes = lanes_for_rows(s->job, rest);
  const int32_t blocks = blocks_for_rows(rest, lanes);
  launch(s->job,
         &(kernel_command){
             KERNEL_REFLECT, m.type, .m = blocks,
             .blocks = blocks + (int32_t)ceil_div(s->width, KERNEL_THREADS / lanes), .lanes = lanes,
             .operands = {rest, adjoint(in_use(s, p, i, 1)), part(s->x, i, view_width(&rest), 0, 1),
                          s->products, tau, beta}});
}

/* Follows `reflect`. `stale` is row i of m from column k + 1 on, as a column of m^H. Its value with
 * the panel applied goes to `fresh`. */
static void update(panel *s, view stale, view p, view q, int64_t i, int64_t k, view tau, view fresh,
                   int mode) {
  const int64_t added = mode == UPDATE_IS_HERMITIAN ? 2 : 1;
  const int lanes = panel_lanes(s);
  launch(s->job,
         &(kernel_command){KERNEL_UPDATE, stale.type,
                           .blocks = (int32_t)ceil_div(view_height(&stale), KERNEL_THREADS / lanes),
                           .lanes = lanes, .mode = mode,
                           .operands = {stale, in_use(s, q, k + 1, added), in_use(s, p, i, added),
                                        s->products, fresh, tau}});
  s->width += added;
}

/* One whole step, whose row becomes x from its (k + 1)-th element on. */
static void reflect_and_update(panel *s, view m, view p, view q, int64_t i, int64_t k, view tau,
                               view beta) {
  const view stale = columns(from(adjoint(m), k + 1, i), 0, 1);
  reflect(s, m, p, i, k, tau, beta);
  if (!view_is_empty(&stale))
    update(s, stale, p, q, i, k, tau, part(s->x, k + 1, view_height(&stale), 0, 1), 0);
}

/* A(k:, k:) -= P Q^H */
static void apply_if_full(panel *s, view a, int64_t k) {
  if (s->width < s->p.cols)
    return;
  multiply(s->job, from(a, k, k), -1, from(s->p, k, 0), adjoint(from(s->q, k, 0)), 1);
  s->width = 0;
}

static two_diagonals new_diagonals(lapack_job *j, int64_t n) {
  const two_diagonals t = {job_matrix_of(j, TYPE_D, n, 1), job_matrix_of(j, TYPE_D, n, 1)};
  set(j, t.e, 0, 0);
  return t;
}

view normalise(lapack_job *j, view a) {
  const view largest = job_measure_view(j, reduce(j, REDUCE_MAX, a));
  map(j, MAP_NORMALISE, a, 1, a, largest, 0);
  return largest;
}

/* Each x begins with the next diagonal entry, which later steps leave there. */
two_diagonals tridiagonalise(lapack_job *j, view a, reflectors *q) {
  const int64_t n = a.rows;
  const two_diagonals t = new_diagonals(j, n);
  const view tau = job_matrix(j, n - 1, 1);
  panel s = panel_begin(j, a);
  for (int64_t k = 0; k < n - 1 && job_is_ok(j); k++) {
    reflect(&s, a, s.p, k + 1, k, element(tau, k), element(t.e, k));
    update(&s, columns(from(a, k + 1, k + 1), 0, 1), s.p, s.q, k + 1, k, element(tau, k),
           from(s.x, k + 1, 0), UPDATE_IS_HERMITIAN);
    apply_if_full(&s, a, k + 2);
  }
  copy(j, t.d, s.x);
  panel_end(&s);
  *q = reflectors_from(j, from(a, 1, 0), tau);
  job_free(j, tau);
  return t;
}

two_diagonals bidiagonalise(lapack_job *j, view a, reflectors *q, reflectors *p) {
  const int64_t n = a.cols;
  const two_diagonals b = new_diagonals(j, n);
  const view tauq = job_matrix(j, n, 1), taup = job_matrix(j, n - 1, 1);
  panel s = panel_begin(j, a);
  for (int64_t k = 0; k < n && job_is_ok(j); k++) {
    reflect_and_update(&s, a, s.p, s.q, k, k, element(tauq, k), element(b.d, k));
    if (k < n - 1) {
      reflect_and_update(&s, adjoint(a), s.q, s.p, k + 1, k, element(taup, k), element(b.e, k));
      apply_if_full(&s, a, k + 1);
    }
  }
  panel_end(&s);
  *q = reflectors_from(j, a, tauq);
  *p = reflectors_from(j, from(adjoint(a), 1, 0), taup);
  job_free(j, taup);
  job_free(j, tauq);
  return b;
}

/* Moves the column that the rule chooses to place k, and brings it up to date as x. */
static void fetch_column(const panel *s, view a, int64_t k, pivot_rule rule, view table) {
  const view q = in_use(s, s->q, k, 1);
  const int lanes = panel_lanes(s);
  if (rule != PIVOT_NEVER)
    launch(s->job, &(kernel_command){KERNEL_CHOOSE, PRECISION_Z, .blocks = 1, .lanes = 1,
                                     .mode = rule, .operands = {from(table, k, 0), q}});
  launch(s->job,
         &(kernel_command){KERNEL_EXCHANGE, PRECISION_Z, .m = (int32_t)k,
                           .blocks = (int32_t)ceil_div(a.rows, KERNEL_THREADS / lanes),
                           .lanes = lanes, .mode = rule,
                           .operands = {from(a, 0, k), in_use(s, s->p, 0, 1), q,
                                        rule == PIVOT_NEVER ? q : from(table, k, 0), s->x}});
}

static void downdate_norms(const panel *s, view a, int64_t k, view table) {
  const view rest = from(a, k, k + 1);
  const int lanes = lanes_for(s->job, rest.cols, rest.rows);
  launch(s->job, &(kernel_command){KERNEL_DOWNDATE, PRECISION_Z,
                                   .blocks = (int32_t)ceil_div(rest.cols, KERNEL_THREADS / lanes),
                                   .lanes = lanes, .alpha = sqrt(epsilon(s->job)),
                                   .operands = {rest, in_use(s, s->p, k, 0),
                                                in_use(s, s->q, k + 1, 0), from(table, k + 1, 0)}});
}

/* Each row of R is finished in place. */
void triangularise(lapack_job *j, view a, view tau, pivot_rule rule, view table) {
  panel s = panel_begin(j, a);
  for (int64_t k = 0; k < tau.rows && job_is_ok(j); k++) {
    const view row = columns(from(adjoint(a), k + 1, k), 0, 1);
    fetch_column(&s, a, k, rule, table);
    reflect(&s, a, s.p, k, k, element(tau, k), element(s.products, 0));
    if (k + 1 == a.cols)
      break;
    update(&s, row, s.p, s.q, k, k, element(tau, k), row, 0);
    if (rule != PIVOT_NEVER && k + 1 < a.rows)
      downdate_norms(&s, a, k, table);
    apply_if_full(&s, a, k + 1);
  }
  panel_end(&s);
}
