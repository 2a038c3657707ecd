/* The spectrum of a tridiagonal or a bidiagonal matrix, always in double precision.
 *
 * The first four kernels are one level of Gu and Eisenstat's divide and conquer, for all its merges
 * at once: gpu/lapack/spectrum.c gives the whole algorithm. Their arguments are
 *   a  the table of their state, a row for each index     m  the order of a merge's first half
 *   b  the values of the halves, which become those of the whole
 * A merge finds the eigenvalues of D + z z^T, or the singular values of D under a first row z^T.
 * Its entries are put in rising order, and "position" means a place in that order.
 * In an SVD, a block has one column more than it has rows, and its last right vector is null. The
 * first half's null vector takes the first position, and the second half's takes the last. */
#include "gpu/kernels/common.h"

/* The table. A cluster is a set of entries of D that are equal within rounding. It is rotated so
 * that only its first entry, the leader, has a component of z. */
enum {
  /* For each position: */
  SOURCE,  /* the index that it came from */
  VALUE,   /* its entry of D, and later its new value */
  CLUSTER, /* or -1 if its component of z is negligible */
  WEIGHT,  /* that component, as a share of the cluster's */
  RANK,    /* of its new value */
  /* For each cluster: */
  LEADER,
  POLE,
  Z,
  ORIGIN, /* the pole that is nearest to this cluster's root */
  OFFSET, /* from there to the root; in an SVD, between their squares */
  /* In the first row: */
  CLUSTERS,
};

#define EPSILON 0x1p-52
/* The matrix has been scaled to a norm near 1. With no tolerance below this, nothing underflows. */
#define LEAST_TOLERANCE 0x1p-200
enum { MOST_ITERATIONS = 120, PLAIN_ITERATIONS = 12 };

typedef struct {
  const kernel_matrix *table;
  int member, start, half, order, is_svd;
} merge;

/* The merge that an index belongs to. */
INLINE merge merge_at(const kernel_arguments *p, int member, long long index) {
  const int half = greatest(1, least(p->m, p->a.rows));
  const int start = (int)((index < p->a.rows ? index : p->a.rows - 1) / (2LL * half)) * 2 * half;
  const int rest = p->a.rows - start;
  const merge m = {
      &p->a, member, start, half, rest / 2 < half ? rest : 2 * half, p->mode == MERGE_IS_SVD};
  return m;
}

INLINE double cell(const merge *m, int column, int i) {
  return get(m->table, m->member, (int)((unsigned)m->start + (unsigned)i), column).re;
}

INLINE int index_cell(const merge *m, int column, int i) { return as_index(cell(m, column, i)); }

INLINE void set_cell(const merge *m, int column, int i, double value) {
  put(m->table, m->member, (int)((unsigned)m->start + (unsigned)i), column, number_make(value, 0));
}

INLINE int clusters_of(const merge *m) { return least(index_cell(m, CLUSTERS, 0), m->order); }

/* From one pole to another, or between their squares, to full relative accuracy. */
INLINE double gap(const merge *m, double to, double from) {
  return m->is_svd ? (to - from) * (to + from) : to - from;
}

/* The position of index i, found by a binary search of the other half. */
INLINE int position_of(const merge *m, const kernel_matrix *values, int i, double value) {
  const int in_first = i < m->half, other = in_first ? m->half : 0;
  if (m->is_svd && (i == m->half - 1 || i == m->order - 1))
    return in_first ? 0 : i;
  int low = 0, high = (in_first ? m->order - m->half : m->half) - m->is_svd;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    const double theirs = load(values, m->member, m->start + other + middle, 0).re;
    if (in_first ? theirs < value : theirs <= value)
      low = middle + 1;
    else
      high = middle;
  }
  return m->is_svd + low + (in_first ? i : i - m->half);
}

/* In an SVD the two null vectors form the first cluster, at the pole 0. */
INLINE void join_null_vectors(const merge *m, double tolerance) {
  const double first = cell(m, WEIGHT, 0), second = cell(m, WEIGHT, m->order - 1);
  const double larger = combine(BY_MAX, magnitude(first), magnitude(second));
  const double x = larger > 0 ? first / larger : 1, y = larger > 0 ? second / larger : 0;
  const double length = root(x * x + y * y);
  set_cell(m, WEIGHT, 0, x / length);
  set_cell(m, WEIGHT, m->order - 1, y / length);
  set_cell(m, CLUSTER, 0, 0);
  set_cell(m, CLUSTER, m->order - 1, 0);
  set_cell(m, LEADER, 0, 0);
  set_cell(m, POLE, 0, 0);
  set_cell(m, Z, 0, combine(BY_MAX, larger * length, tolerance));
}

/* One thread forms the clusters, from entries that the whole block has fetched. Z is left squared.
 */
INLINE void form_clusters(const merge *m, double tolerance, double least_z) {
  SHARED double values[THREADS], components[THREADS];
  const int end = m->order - m->is_svd;
  int count = m->is_svd;
  double pole = 0, squares = 0;
  for (int base = m->is_svd; base < end; base += THREADS) {
    values[THREAD] = cell(m, VALUE, base + THREAD);
    components[THREAD] = cell(m, WEIGHT, base + THREAD);
    BARRIER();
    for (int i = 0; !THREAD && i < least(THREADS, end - base); i++) {
      const int is_kept = magnitude(components[i]) > least_z;
      if (is_kept && (count == m->is_svd || values[i] - pole > tolerance)) {
        pole = m->is_svd ? combine(BY_MAX, values[i], tolerance) : values[i];
        squares = 0;
        set_cell(m, LEADER, count, base + i);
        set_cell(m, POLE, count++, pole);
      }
      squares += is_kept ? components[i] * components[i] : 0;
      if (is_kept)
        set_cell(m, Z, count - 1, squares);
      components[i] = is_kept ? count - 1 : -1;
    }
    BARRIER();
    if (base + THREAD < end)
      set_cell(m, CLUSTER, base + THREAD, components[THREAD]);
  }
  if (!THREAD)
    set_cell(m, CLUSTERS, 0, count);
}

/* Sorts a merge's entries and deflates them. A block has one merge.
 *   c  the halves' eigenvectors or right singular vectors, each block in its own rows
 *   d  the diagonal, in an SVD          e  the off-diagonal */
KERNEL(deflate)(const kernel_arguments p) {
  const merge m = merge_at(&p, MEMBER, 2LL * greatest(p.m, 1) * (BLOCK % p.blocks));
  const int seam = m.start + least(m.half, m.order) - 1;
  const double coupling = load(&p.e, m.member, seam, 0).re;
  const double first = m.is_svd ? load(&p.d, m.member, seam, 0).re : root(magnitude(coupling));
  const double second = m.is_svd ? coupling : coupling < 0 ? -first : first;
  double largest = 0, squares = 0;
  for (int i = THREAD; i < m.order; i += THREADS) {
    const double value = load(&p.b, m.member, m.start + i, 0).re;
    const double z = i < m.half ? first * load(&p.c, m.member, seam, i).re
                                : second * load(&p.c, m.member, seam + 1, i - m.half).re;
    const int position = position_of(&m, &p.b, i, value);
    set_cell(&m, SOURCE, position, i);
    set_cell(&m, VALUE, position, value);
    set_cell(&m, WEIGHT, position, z);
    largest = combine(BY_MAX, largest, magnitude(value));
    squares += z * z;
  }
  largest = group_value(whole_block(), BY_MAX, largest);
  squares = group_value(whole_block(), BY_SUM, squares);
  const double size = combine(BY_MAX, largest, m.is_svd ? root(squares) : squares);
  const double tolerance = combine(BY_MAX, EPSILON * size, LEAST_TOLERANCE);
  form_clusters(&m, tolerance, m.is_svd ? tolerance : tolerance / root(squares));
  if (m.is_svd && !THREAD)
    join_null_vectors(&m, tolerance);
  BARRIER();
  for (int i = m.is_svd + THREAD; i < m.order - m.is_svd; i += THREADS) {
    const int cluster = index_cell(&m, CLUSTER, i);
    if (cluster >= 0)
      set_cell(&m, WEIGHT, i, cell(&m, WEIGHT, i) / root(cell(&m, Z, cluster)));
  }
  BARRIER();
  for (int cluster = m.is_svd + THREAD; cluster < clusters_of(&m); cluster += THREADS)
    set_cell(&m, Z, cluster, root(cell(&m, Z, cluster)));
}

/* The cluster that a position leads, or -1. */
INLINE int cluster_led_by(const merge *m, int position) {
  const int cluster = position < m->order ? index_cell(m, CLUSTER, position) : -1;
  return cluster >= 0 && index_cell(m, LEADER, cluster) == position ? cluster : -1;
}

/* The root between `low` and `high` of c + near / (0 - x) + far / (pole - x), or NaN. */
INLINE double model_root(double c, double near, double far, double pole, double low, double high) {
  const double b = c * pole + near + far, discriminant = b * b - 4 * c * near * pole;
  const double q = (b + (b < 0 ? -1 : 1) * root(magnitude(discriminant))) / 2;
  const double small = near * pole / q, large = q / c;
  return low < small && small < high   ? small
         : low < large && large < high ? large
                                       : __builtin_nan("");
}

/* Halves a bracket that does not contain 0: by value, or by exponent while its ends are far apart.
 */
INLINE double middle_of(double low, double high) {
  const double inner = combine(BY_MAX, combine(BY_MIN, magnitude(low), magnitude(high)), 0x1p-700);
  const double outer = combine(BY_MAX, magnitude(low), magnitude(high));
  return outer > 4 * inner ? (low < 0 ? -1 : 1) * root(inner) * root(outer) : (low + high) / 2;
}

/* Solves 1 + sum z^2 / (pole - x) = 0 above each cluster's pole. A step replaces the poles on
 * either side of the root by one each, as in Li's "middle way", and bisection keeps it safe. */
KERNEL(secular)(const kernel_arguments p) {
  const group g = group_of(BLOCK % p.blocks, p.lanes, 0);
  const merge m = merge_at(&p, MEMBER, g.item);
  const int position = g.item - m.start, cluster = cluster_led_by(&m, position);
  const int count = cluster < 0 ? 0 : clusters_of(&m), is_last = cluster == count - 1;
  const int split = is_last ? count - 2 : cluster;
  double squares = 0;
  for (int i = g.lane; is_last && i < count; i += g.lanes)
    squares += cell(&m, Z, i) * cell(&m, Z, i);
  squares = group_value(g, BY_SUM, squares);

  double origin = cell(&m, POLE, cluster);
  const double below = cell(&m, POLE, greatest(split, 0)), above = cell(&m, POLE, split + 1);
  double low = 0, high = is_last ? squares * (1 + 64 * EPSILON) : gap(&m, above, below);
  double offset = high / 2;
  int is_done = cluster < 0, is_from_above = is_last;
  for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
    real sums[4] = {0, 0, 0, 0}; /* over the poles up to the split and past it; their derivatives */
    for (int i = g.lane; !is_done && i < count; i += g.lanes) {
      const double z = cell(&m, Z, i), ratio = z / (gap(&m, cell(&m, POLE, i), origin) - offset);
      sums[0] += i <= split ? z * ratio : 0;
      sums[1] += i <= split ? 0 : z * ratio;
      sums[2] += i <= split ? ratio * ratio : 0;
      sums[3] += i <= split ? 0 : ratio * ratio;
    }
    group_combine(g, BY_SUM, sums, 4);
    if (!is_done) {
      const double f = 1 + sums[0] + sums[1];
      if (!iteration && !is_last && f < 0) { /* the root is nearer to the pole above */
        origin = above;
        is_from_above = 1;
        offset = -offset;
        high = 0;
      }
      low = f < 0 ? offset : low;
      high = f < 0 ? high : offset;
      const double to_below = gap(&m, below, origin) - offset;
      const double to_above = gap(&m, above, origin) - offset;
      const double lower = to_below * to_below * sums[2], upper = to_above * to_above * sums[3];
      const double step = model_root(f - to_below * sums[2] - to_above * sums[3],
                                     is_from_above ? upper : lower, is_from_above ? lower : upper,
                                     gap(&m, is_from_above ? below : above, origin), low, high);
      is_done = magnitude(f) <= 8 * EPSILON * (1 + magnitude(sums[0]) + magnitude(sums[1])) ||
                magnitude(step - offset) <= 2 * EPSILON * magnitude(offset) ||
                !(high - low > 2 * EPSILON * magnitude(offset));
      if (step == step && (is_done || iteration < PLAIN_ITERATIONS || iteration % 2))
        offset = step;
      else if (!is_done)
        offset = middle_of(low, high);
    }
    if (group_value(whole_block(), BY_MIN, is_done) != 0)
      break;
  }
  if (cluster >= 0 && !g.lane) {
    set_cell(&m, ORIGIN, cluster, origin);
    set_cell(&m, OFFSET, cluster, offset);
    set_cell(&m, VALUE, position, m.is_svd ? root(origin * origin + offset) : origin + offset);
  }
}

/* From a cluster's root to a pole. */
INLINE double past_root(const merge *m, int cluster, double pole) {
  return gap(m, pole, cell(m, ORIGIN, cluster)) - cell(m, OFFSET, cluster);
}

/* Replaces z by the one for which the computed roots are exact, by Loewner's formula. That is what
 * makes the vectors orthogonal. Also sorts the new values into b. */
KERNEL(weights)(const kernel_arguments p) {
  const group g = group_of(BLOCK % p.blocks, p.lanes, 0);
  const merge m = merge_at(&p, MEMBER, g.item);
  const int position = g.item - m.start, cluster = cluster_led_by(&m, position);
  const int count = cluster < 0 ? 0 : clusters_of(&m), ranked = m.order - m.is_svd;
  const double pole = cell(&m, POLE, cluster), value = cell(&m, VALUE, position);
  double product = 1, rank = 0;
  for (int j = g.lane; j < count; j += g.lanes)
    product *= past_root(&m, j, pole) / (j == cluster ? -1 : gap(&m, pole, cell(&m, POLE, j)));
  for (int other = g.lane; other < ranked; other += g.lanes) {
    const double theirs = cell(&m, VALUE, other);
    rank += theirs < value || (theirs == value && other < position);
  }
  product = group_value(g, BY_PRODUCT, product);
  rank = group_value(g, BY_SUM, rank);
  if (g.lane || position >= m.order)
    return;
  rank = position < ranked ? rank : position;
  if (cluster >= 0)
    set_cell(&m, Z, cluster, root(magnitude(product)));
  set_cell(&m, RANK, position, rank);
  const int is_zero = position >= ranked || (m.is_svd && value < 0x1p20 * LEAST_TOLERANCE);
  store(&p.b, m.member, m.start + as_index(rank), 0, number_make(is_zero ? 0 : value, 0));
}

/* Entry `row` of the deflated vector at `position`: a unit vector, or a column of the reflector
 * that turns its cluster's weights into the leader's unit vector. */
INLINE double deflated_entry(const merge *m, int position, int row) {
  const int cluster = index_cell(m, CLUSTER, position);
  if (cluster < 0 || index_cell(m, CLUSTER, row) != cluster)
    return row == position;
  const int leader = index_cell(m, LEADER, cluster);
  const double lead = cell(m, WEIGHT, leader), weight = cell(m, WEIGHT, position);
  if (row == leader)
    return lead < 0 ? weight : -weight;
  return (row == position) - cell(m, WEIGHT, row) * weight / (1 + magnitude(lead));
}

/* Writes the matrices by which the halves' vectors are to be multiplied, each block in its own
 * rows: c for eigenvectors or right singular vectors, and d for left ones. An item is a column. */
KERNEL(vectors)(const kernel_arguments p) {
  const group g = group_of(BLOCK % p.blocks, p.lanes, 0);
  const merge m = merge_at(&p, MEMBER, g.item);
  const int position = g.item - m.start, cluster = cluster_led_by(&m, position);
  const int count = cluster < 0 ? 0 : clusters_of(&m), column = index_cell(&m, RANK, position);
  const double origin = cell(&m, ORIGIN, cluster), offset = cell(&m, OFFSET, cluster);
  real squares[2] = {0, 0};
  for (int i = g.lane; i < count; i += g.lanes) {
    const double pole = cell(&m, POLE, i),
                 right = cell(&m, Z, i) / (gap(&m, pole, origin) - offset);
    squares[0] += right * right;
    squares[1] += pole * right * (pole * right);
  }
  group_combine(g, BY_SUM, squares, 2);
  const double right_scale = 1 / root(squares[0]), left_scale = 1 / root(1 + squares[1]);
  for (int row = g.lane; position < m.order && row < m.order; row += g.lanes) {
    const int own = index_cell(&m, CLUSTER, row),
              to = m.start + least(index_cell(&m, SOURCE, row), m.order);
    double right = 0, left = 0;
    if (cluster < 0) {
      right = deflated_entry(&m, position, row);
      left = position == m.order - 1 ? row == position : right;
    } else if (own >= 0) {
      const double pole = cell(&m, POLE, own);
      const double entry =
          cell(&m, WEIGHT, row) * (cell(&m, Z, own) / (gap(&m, pole, origin) - offset));
      right = entry * right_scale;
      left = (row ? pole * entry : -1) * left_scale;
    }
    store(&p.c, m.member, to, column, number_make(right, 0));
    if (m.is_svd)
      store(&p.d, m.member, to, column, number_make(left, 0));
  }
}

/* Doubles in the order of their values, as integers, and back. */
INLINE double double_at(long long key) {
  const unsigned long long bits =
      key < 0 ? (unsigned long long)-key | 1ULL << 63 : (unsigned long long)key;
  double x;
  __builtin_memcpy(&x, &bits, sizeof x);
  return x;
}

/* Eigenvalues m onwards of the tridiagonal matrix with diagonal a and off-diagonal b, into c. Each
 * lane counts the eigenvalues up to one point, by Sturm's method. The points divide the bracket's
 * bit patterns evenly, so even a tiny eigenvalue gets all the digits that the matrix determines. */
KERNEL(bisect)(const kernel_arguments p) {
  const group g = group_of(BLOCK % p.blocks, p.lanes, 0);
  const int member = MEMBER;
  const int length = g.item < p.c.rows ? least(p.a.rows, p.b.rows) : 0;
  const double *diagonal = (const double *)element_at(&p.a, member, 0, 0);
  const double *beside = (const double *)element_at(&p.b, member, 0, 0);
  const long long bound = (1023LL + 40) << 52;
  long long low = -bound; /* the eigenvalue is above this key, by at most `width` */
  for (unsigned long long width = 2 * (unsigned long long)bound; width > 1;) {
    width = (width + (unsigned)g.lanes) / (unsigned)(g.lanes + 1);
    const double x =
        double_at((long long)((unsigned long long)low + width * (unsigned)(g.lane + 1)));
    double pivot = 1, coupling = 0;
    int count = 0;
    for (int i = 0; i < length; i++) {
      const double next = beside[i * p.b.row_step];
      pivot = diagonal[i * p.a.row_step] - x - coupling / pivot * coupling;
      pivot = magnitude(pivot) < 0x1p-1000 ? -0x1p-1000 : pivot;
      count += pivot < 0;
      coupling = next;
    }
    const int passed = as_index(group_value(g, BY_SUM, count - g.item <= p.m));
    low = (long long)((unsigned long long)low + width * (unsigned)passed);
  }
  const double value = double_at(low + 1);
  if (!g.lane && g.item < p.c.rows)
    store(&p.c, member, g.item, 0, number_make(magnitude(value) < 0x1p-900 ? 0 : value, 0));
}
