#include "gpu/lapack/checks.h"

#include <float.h>
#include <math.h>

static bool is_double(const lapack_job *j) { return real_type(j) == TYPE_D; }
double epsilon(const lapack_job *j) { return is_double(j) ? DBL_EPSILON : FLT_EPSILON; }

view probe(lapack_job *j, int64_t length) {
  const view x = job_matrix(j, length, 2);
  map(j, MAP_RANDOM, x, 0, x, x, 0);
  return x;
}

double rounding_bound(const lapack_job *j, int64_t n) { return 10 * (double)(n + 3) * epsilon(j); }

void require_close(lapack_job *j, view x, view y, double bound, measure scale,
                   measure second_scale) {
  map(j, MAP_COPY, x, 1, y, y, -1);
  job_require(j, (condition){reduce(j, REDUCE_NORM, x), MEASURE_ZERO, bound, scale, second_scale,
                             GPU_WRONG});
  job_free(j, x);
}

void require_orthonormal(lapack_job *j, view q) {
  const view x = probe(j, view_width(&q)), image = product(j, q, x);
  require_close(j, product(j, adjoint(q), image), x, rounding_bound(j, view_height(&q)),
                MEASURE_ONE, MEASURE_ONE);
  job_free(j, image);
  job_free(j, x);
}

/* The inputs' largest entry is known from packing them, before any work is done. The norm is
 * compared with its own square, so that a matrix of zeros passes. */
measure require_moderate(lapack_job *j, view a) {
  const double limit = is_double(j) ? 0x1p400 : 0x1p40;
  const number_range *range = &j->memory->range;
  channel_require(j->channel, range_magnitude(range, range->read) <= limit, GPU_OUT_OF_RANGE);
  a.shape = a.shape == SHAPE_FULL ? SHAPE_FULL : SHAPE_TRIANGULAR; /* the faster to read */
  const measure norm = reduce(j, REDUCE_NORM, a);
  job_require(j, (condition){norm, MEASURE_ZERO, limit, norm, norm, GPU_OUT_OF_RANGE});
  return norm;
}

void require_finite(lapack_job *j, view result) {
  job_require(j, (condition){reduce(j, REDUCE_MAX, result), MEASURE_ZERO,
                             is_double(j) ? DBL_MAX : FLT_MAX, MEASURE_ONE, MEASURE_ONE,
                             GPU_OUT_OF_RANGE});
}

void require_regular(lapack_job *j, view t, double ratio) {
  if (t.unit)
    return;
  const measure least = reduce(j, REDUCE_MIN, diagonal(t));
  job_require(j, (condition){MEASURE_ONE, MEASURE_ZERO, is_double(j) ? 0x1p450 : 0x1p55, least,
                             MEASURE_ONE, GPU_SINGULAR});
  if (ratio)
    job_require(j, (condition){reduce(j, REDUCE_MAX, diagonal(t)), MEASURE_ZERO, 1 / ratio, least,
                               MEASURE_ONE, GPU_SINGULAR});
}

double pivot_noise(const lapack_job *j) { return 16 * epsilon(j); }

/* For a residual that is set against two Frobenius norms. Such a norm is up to sqrt(n) times the
 * spectral norm, so this is LAPACK's bound for a well-conditioned matrix. */
static double product_bound(const lapack_job *j, int64_t n) {
  return 4 * (sqrt((double)n) + 4) * epsilon(j);
}

/* a (b x) must be `expected`, which is overwritten. */
static void require_product(lapack_job *j, view a, view b, view x, view expected) {
  const view half = product(j, b, x), found = product(j, a, half);
  require_close(j, expected, found, product_bound(j, view_width(&a)), reduce(j, REDUCE_NORM, a),
                reduce(j, REDUCE_NORM, b));
  job_free(j, found);
  job_free(j, half);
  job_free(j, x);
}

void solve_left(lapack_job *j, view t, view x) {
  const view z = probe(j, x.cols), before = product(j, x, z);
  substitute(j, t, x, false);
  require_product(j, t, x, z, before);
}

void solve_right(lapack_job *j, view x, view t) {
  const view z = probe(j, x.cols), before = product(j, x, z);
  substitute(j, t, x, true);
  require_product(j, x, t, z, before);
}

view checked_product(lapack_job *j, view a, view b) {
  const view c = product(j, a, b), z = probe(j, c.cols);
  require_product(j, a, b, z, product(j, c, z));
  return c;
}
