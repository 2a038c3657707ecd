/* Reciprocal condition numbers, from factors: gecon, pocon, trcon, sycon and hecon. */
#include "gpu/lapack/routines.h"

#include <math.h>
#include <string.h>

enum { MOST_COLUMNS_TRIED = 4 };

/* A matrix, as a product of up to two triangles, or else as sytrf's factors. */
typedef struct {
  view triangles[2];
  int count;
  ldl_factors ldl;
} factored;

static void substitute_left(lapack_job *j, view t, view x) { substitute(j, t, x, false); }

/* Returns A^-1 x or A^-H x, from host to host. As in LAPACK, a complex symmetric matrix passes for
 * its own adjoint. */
static double complex *solved(lapack_job *j, const factored *f, bool is_adjoint, double complex *x,
                              triangular_solver *solve) {
  const int64_t n = j->op->in.a.rows;
  const view host = view_of(x, n, 1, n, TYPE_Z), given = job_write(j, &host),
             y = job_matrix(j, n, 1);
  copy(j, y, given);
  is_adjoint ^= j->op->trans != TRANS_N;
  for (int i = 0; i < f->count; i++)
    solve(j, is_adjoint ? adjoint(f->triangles[f->count - 1 - i]) : f->triangles[i], y);
  return read_numbers(j, f->count ? y : ldl_solve(j, &f->ldl, y, solve));
}

static double sum_of_moduli(const double complex *x, int64_t n) {
  double sum = 0;
  for (int64_t i = 0; x && i < n; i++)
    sum += cabs(x[i]);
  return sum;
}

enum { TRIAL_EVEN = -1, TRIAL_ALTERNATING = -2 }; /* any other trial is a unit vector */

/* A^-1 times a trial vector, whose 1-norm is 1. */
static double complex *tried(lapack_job *j, const factored *f, int64_t trial,
                             triangular_solver *solve) {
  const int64_t n = j->op->in.a.rows;
  double complex *x = (double complex *)job_host_matrix(j, TYPE_Z, n, 1).data;
  for (int64_t i = 0; x && i < n; i++)
    x[i] = trial >= 0 ? i == trial
           : trial == TRIAL_EVEN || n == 1
               ? 1 / (double)n
               : (i % 2 ? -2 : 2) * (1 + (double)i / (double)(n - 1)) / (3 * (double)n);
  return solved(j, f, false, x, solve);
}

/* The column of A^-1 that promises the most, by the gradient at y; `last` if none promises more. */
static int64_t steepest_column(lapack_job *j, const factored *f, double complex *y, int64_t last) {
  const int64_t n = j->op->in.a.rows;
  for (int64_t i = 0; i < n; i++)
    y[i] = y[i] != 0 ? y[i] / cabs(y[i]) : 1;
  const double complex *gradient = solved(j, f, true, y, substitute_left);
  int64_t best = max64(last, 0);
  for (int64_t i = 0; gradient && i < n; i++)
    best = cabs(gradient[i]) > cabs(gradient[best]) ? i : best;
  return best;
}

/* Hager's estimate of the 1-norm of A^-1, as Higham refined it for LAPACK. Any trial gives a lower
 * bound, so only the one that wins is checked. Its image goes to the op's u. */
static double inverse_norm(lapack_job *j, const factored *f) {
  const int64_t n = j->op->in.a.rows;
  int64_t best = TRIAL_EVEN;
  double complex *y = tried(j, f, best, substitute_left);
  double estimate = sum_of_moduli(y, n);
  for (int count = 0; y && count < MOST_COLUMNS_TRIED; count++) {
    const int64_t column = steepest_column(j, f, y, best);
    if (column == best)
      break;
    const double last = estimate;
    best = column;
    y = tried(j, f, best, substitute_left);
    estimate = sum_of_moduli(y, n);
    if (!(estimate > last))
      break;
  }
  if (sum_of_moduli(tried(j, f, TRIAL_ALTERNATING, substitute_left), n) > estimate)
    best = TRIAL_ALTERNATING;
  y = tried(j, f, best, solve_left);
  const view host = view_of(y, n, 1, n, TYPE_Z);
  if (!view_is_empty(&j->op->out.u))
    job_output(j, &j->op->out.u, job_write(j, &host));
  return sum_of_moduli(y, n);
}

static void output_condition(lapack_job *j, const factored *f, double anorm) {
  const double rcond = 1 / inverse_norm(j, f) / anorm;
  channel_require(j->channel,
                  rcond > (real_type(j) == TYPE_D ? 0x1p-400 : 0x1p-60) && isfinite(rcond),
                  GPU_SINGULAR);
  output_number(j, &j->op->out.scalar, rcond);
}

static void gecon(lapack_job *j, const lapack_op *op) {
  const view lu = given_triangle(j, op);
  output_condition(j, &(factored){{unit_lower(lu), upper(lu)}, .count = 2}, op->anorm);
}

static void pocon(lapack_job *j, const lapack_op *op) {
  const view t = given_triangle(j, op), l = t.upper ? adjoint(t) : t;
  output_condition(j, &(factored){{l, adjoint(l)}, .count = 2}, op->anorm);
}

static void trcon(lapack_job *j, const lapack_op *op) {
  const view t = given_triangle(j, op);
  output_condition(j, &(factored){{t}, .count = 1}, one_norm(j, op->trans ? adjoint(t) : t));
}

static void sycon(lapack_job *j, const lapack_op *op) {
  output_condition(j, &(factored){.ldl = given_ldl(j, op)}, op->anorm);
}

/* About five solves, each of which passes over the factors. */
static lapack_work condition_work(const lapack_op *op) {
  const double n = shorter_side(op), passed = (op->routine->run == trcon   ? 2.5
                                               : op->routine->run == pocon ? 3.5
                                                                           : 5) *
                                              n * n;
  return (lapack_work){2 * passed, 2 * passed, n + 400, op->routine->run == sycon ? 2 * n * n : 0,
                       passed};
}

const lapack_routine lapack_gecon = {gecon,
                                     condition_work,
                                     .cpu = {1, 0},
                                     .gpu = {1, 1.3},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
const lapack_routine lapack_pocon = {pocon,
                                     condition_work,
                                     .cpu = {1, 0},
                                     .gpu = {1, 1.3},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
const lapack_routine lapack_trcon = {trcon,
                                     condition_work,
                                     .cpu = {1, 0},
                                     .gpu = {1, 0.9},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
const lapack_routine lapack_sycon = {sycon,
                                     condition_work,
                                     .cpu = {1, 0},
                                     .gpu = {1, 1.6},
                                     .most_elements = VENDOR_MOST_ELEMENTS,
                                     .only_reads_a = true};
