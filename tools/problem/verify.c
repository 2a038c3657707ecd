/* Checks every element of a result in the time that it takes to read the operands.
 *
 * Each routine says that some sum of matrices is zero, such as alpha A B + beta C0 - C, or for a
 * solve A C - alpha C0. That sum times a random vector x is a sum of rank-one terms, one for each
 * inner index and each column. A row passes if it is within
 *   MARGIN * epsilon * sqrt(terms) * sqrt(sum of the squares of all that was added to it). */
#include "tools/problem/operands.h"
#include "tools/problem/parallel.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { MARGIN = 6, WINDOW = 1 << 15 };

/* A matrix in a formula. Its elements come from memory, or from the pattern that filled it. */
typedef struct {
  pattern pattern;
  const char *memory;
  bool is_double, swapped, conjugated;
} factor;

static inline double complex element(const factor *f, int64_t i, int64_t j) {
  const storage *s = &f->pattern.storage;
  int64_t index = f->swapped ? j : i, run = f->swapped ? i : j;
  bool conjugated = f->conjugated;
  if (s->structure != GENERAL && index != run && s->upper != (index < run)) {
    if (s->structure == TRIANGULAR)
      return 0;
    index = run;
    run = f->swapped ? j : i;
    conjugated ^= s->structure == HERMITIAN;
  }
  if (s->unit && index == run)
    return 1;
  double complex value;
  if (f->memory) {
    const bool both = f->pattern.is_complex;
    const int64_t at = (index + run * s->ld) * (1 + both);
    const double *twice = (const double *)f->memory;
    const float *single = (const float *)f->memory;
    value = f->is_double ? __builtin_complex(twice[at], both ? twice[at + 1] : 0)
                         : __builtin_complex((double)single[at], both ? (double)single[at + 1] : 0);
  } else {
    value = pattern_value(&f->pattern, index, run);
    value = s->structure == HERMITIAN && index == run ? creal(value) : value;
  }
  return conjugated ? conj(value) : value;
}

static factor factor_of(const operands *x, int matrix, int64_t member, char trans) {
  const problem *p = x->problem;
  return (factor){operands_pattern(x, matrix, member), nullptr, problem_is_double(p),
                  (trans != 'N') != p->row_major, trans == 'C'};
}

static factor mirrored(factor f, bool conjugate) {
  f.swapped = !f.swapped;
  f.conjugated ^= conjugate;
  return f;
}

typedef struct {
  double complex sum;
  double squares;
} row;

/* The formula for one window of one member: the sum of scale[t] left[t] right[t], and of weight[t]
 * whole[t]. */
typedef struct {
  const problem *problem;
  factor left[2], right[2], whole[2];
  double complex scale[2], weight[2];
  int products;
  int64_t i, rows, j, columns;
  row *totals;
  pthread_mutex_t lock;
} formula;

static inline double norm2(double complex z) { return creal(z) * creal(z) + cimag(z) * cimag(z); }
static inline double probe(int64_t j) {
  return (j * 7 % 3 ? 1 : -1) * (1 + (double)(j * 37 % 101) / 101);
}

static inline void add(row *r, double complex term) {
  r->sum += term;
  r->squares += norm2(term);
}

static void add_product(const formula *f, int t, int64_t l, row *rows) {
  const problem *p = f->problem;
  row inner = {};
  if (p->routine->c == GENERAL) {
    for (int64_t j = f->j; j < f->j + f->columns; j++)
      add(&inner, element(&f->right[t], l, j) * probe(j));
    inner = (row){inner.sum * f->scale[t], inner.squares * norm2(f->scale[t])};
    for (int64_t i = 0; i < f->rows; i++) {
      const double complex left = element(&f->left[t], f->i + i, l);
      rows[i] =
          (row){rows[i].sum + left * inner.sum, rows[i].squares + norm2(left) * inner.squares};
    }
    return;
  }
  /* In a triangle each row has one more column than the last, so the inner sum runs along. */
  for (int64_t step = 0; step < p->n; step++) {
    const int64_t i = p->uplo == 'L' ? step : p->n - 1 - step;
    const double complex left = f->scale[t] * element(&f->left[t], i, l),
                         right = element(&f->right[t], l, i) * probe(i);
    rows[i].sum +=
        left * inner.sum + (p->routine->c == HERMITIAN ? creal(left * right) : left * right);
    add(&inner, right);
    rows[i].squares += norm2(left) * inner.squares;
  }
}

static void add_column(const formula *f, int64_t j, row *rows) {
  const problem *p = f->problem;
  const bool triangle = p->routine->c != GENERAL;
  const int64_t first = triangle && p->uplo == 'L' ? j : 0,
                end = triangle && p->uplo == 'U' ? j + 1 : f->rows;
  for (int t = 0; t < 2; t++) {
    const double complex weight = f->weight[t] * probe(j);
    for (int64_t i = first; i < end && weight != 0; i++)
      add(&rows[i], weight * element(&f->whole[t], f->i + i, j));
  }
}

static void add_terms(int64_t begin, int64_t end, void *data) {
  formula *f = data;
  const int64_t k = f->problem->k;
  row *rows = calloc((size_t)f->rows, sizeof(row));
  if (!rows)
    abort();
  for (int64_t term = begin; term < end; term++)
    if (term < f->products * k)
      add_product(f, term >= k, term % k, rows);
    else
      add_column(f, f->j + term - f->products * k, rows);
  pthread_mutex_lock(&f->lock);
  for (int64_t i = 0; i < f->rows; i++)
    f->totals[i] = (row){f->totals[i].sum + rows[i].sum, f->totals[i].squares + rows[i].squares};
  pthread_mutex_unlock(&f->lock);
  free(rows);
}

static void write_formula(formula *f, const operands *x, int64_t member) {
  const problem *p = x->problem;
  const bool hermitian = p->routine->c == HERMITIAN, solves = problem_is(p, "trsm");
  const factor before = factor_of(x, C, member, 'N');
  factor a = factor_of(x, A, member, p->trans[0]), after = before, b;
  after.memory = x->base[C] + member * p->stride[C] * problem_element(p);
  if (problem_takes(p, 's'))
    b = solves ? after : p->in_place ? before : factor_of(x, B, member, 'N');
  else if (problem_takes(p, 'T'))
    b = factor_of(x, B, member, p->trans[1]);
  else
    b = mirrored(problem_takes(p, 'B') ? factor_of(x, B, member, p->trans[0]) : a, hermitian);
  const bool on_right = problem_takes(p, 's') && p->side == 'R';
  f->left[0] = on_right ? b : a;
  f->right[0] = on_right ? a : b;
  f->left[1] = mirrored(b, hermitian);
  f->right[1] = mirrored(a, hermitian);
  f->scale[0] = solves ? -1 : p->alpha;
  f->scale[1] = hermitian ? conj(p->alpha) : p->alpha;
  f->products = p->alpha == 0 ? 0 : problem_is(p, "syr2k") || problem_is(p, "her2k") ? 2 : 1;
  f->whole[0] = before;
  f->whole[1] = after;
  f->weight[0] = solves ? p->alpha : p->beta;
  f->weight[1] = solves && f->products ? 0 : -1;
}

typedef struct {
  const operands *operands;
  int64_t window, down, across;
  bool by_window; /* where the threads are */
  double worst;
  pthread_mutex_t lock;
} check;

static double window_error(const check *v, int64_t number) {
  const problem *p = v->operands->problem;
  formula f = {.problem = p,
               .i = number % v->down * v->window,
               .j = number / v->down % v->across * v->window,
               .lock = PTHREAD_MUTEX_INITIALIZER};
  f.rows = p->m - f.i < v->window ? p->m - f.i : v->window;
  f.columns = p->n - f.j < v->window ? p->n - f.j : v->window;
  write_formula(&f, v->operands, number / v->down / v->across);
  f.totals = calloc((size_t)f.rows, sizeof(row));
  if (!f.totals)
    abort();
  const int64_t terms = f.products * p->k + f.columns;
  parallel_for(terms, v->by_window ? 0 : 4.0 * (double)terms * (double)(f.rows + f.columns),
               add_terms, &f);
  const double allowed =
      MARGIN * (problem_is_double(p) ? DBL_EPSILON : FLT_EPSILON) * sqrt((double)terms + 2);
  double worst = 0;
  for (const row *r = f.totals; r < f.totals + f.rows; r++) {
    const double error = r->sum == 0 ? 0 : sqrt(norm2(r->sum) / r->squares) / allowed;
    worst = isnan(error) ? INFINITY : fmax(worst, error);
  }
  free(f.totals);
  return worst;
}

static void check_windows(int64_t begin, int64_t end, void *data) {
  check *v = data;
  double worst = 0;
  for (int64_t number = begin; number < end; number++)
    worst = fmax(worst, window_error(v, number));
  pthread_mutex_lock(&v->lock);
  v->worst = fmax(v->worst, worst);
  pthread_mutex_unlock(&v->lock);
}

/* A routine that returns at once leaves even the imaginary part of a Hermitian diagonal. */
static bool leaves_c(const problem *p) { return (p->alpha == 0 || !p->k) && p->beta == 1; }

double operands_error(const operands *x) {
  const problem *p = x->problem;
  problem plain = *p;
  routine unshaped = *p->routine;
  operands checked = *x;
  if (leaves_c(p) && unshaped.c == HERMITIAN) {
    unshaped.c = SYMMETRIC;
    plain.routine = &unshaped;
    checked.problem = &plain;
  }
  const int64_t window = p->routine->c == GENERAL ? WINDOW : p->n + 1;
  check v = {&checked, window, (p->m + window - 1) / window, (p->n + window - 1) / window,
             .lock = PTHREAD_MUTEX_INITIALIZER};
  const int64_t windows = v.down * v.across * p->batch;
  v.by_window = windows >= 32;
  parallel_for(windows, v.by_window ? problem_bytes(p) : 0, check_windows, &v);
  return v.worst;
}
