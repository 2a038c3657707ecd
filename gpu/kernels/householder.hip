/* Matrix-vector products, and the two steps of a blocked Householder reduction.
 *
 * Within a panel, the matrix being reduced is M - P Q^H: the columns of P and Q hold the updates
 * that have not been applied to M yet. gpu/lapack/reduction.c gives the whole algorithm. */
#include "gpu/kernels/common.h"

enum { AHEAD = sizeof(element) > 8 ? 4 : 8 }; /* loads that a thread has in flight */

/* The matrix has been scaled to a norm near 1. A column whose squares sum to less than this is far
 * below rounding error, and counts as zero: its squares may have underflowed, and a reflector made
 * from them would not be orthogonal. */
#define NEGLIGIBLE_SQUARES (PRECISION % 2 ? 0x1p-900 : 0x1p-100)

/* The items are the rows of a. Threads that are neighbours read adjoining elements, whichever way
 * a lies. If it is stored by columns, a block's rows begin on a boundary in memory, so that the
 * first block may have some negative items. */
INLINE group row_group(const kernel_matrix *a, int block, int lanes) {
  group g = group_of(block, lanes, a->row_step == 1);
  if (a->row_step == 1)
    g.item -= (int)((unsigned long long)a->data / sizeof(element) % (unsigned)(THREADS / lanes));
  return g;
}

/* Adds this lane's share of a(i, first:end) x(first:end, column) to sums[0] and sums[1], and that
 * of the squares of x to sums[2]. A product that runs against the last one finds the part that was
 * read last still in the cache. */
INLINE void add_dot(real sums[3], const kernel_matrix *a, const kernel_matrix *x, int member, int i,
                    int column, int first, int end, int reads_a, int is_backwards, group g) {
  const element *row = (const element *)a->data + index_of(a, member, i, 0);
  const element *vector = (const element *)x->data + index_of(x, member, 0, column);
  const element nothing = element_of(zero());
  number sum = zero();
  end = least(end, least(a->cols, x->rows));
  for (int l0 = first + g.lane; l0 < end; l0 += AHEAD * g.lanes) {
    element from_a[AHEAD], from_x[AHEAD];
    UNROLL
    for (int u = 0; u < AHEAD; u++) {
      const int ahead = l0 + u * g.lanes, l = is_backwards ? end - 1 - (ahead - first) : ahead;
      from_a[u] = ahead < end && reads_a ? row[l * a->column_step] : nothing;
      from_x[u] = ahead < end ? vector[l * x->row_step] : nothing;
    }
    UNROLL
    for (int u = 0; u < AHEAD; u++) {
      const number y = as_seen(x, number_of(from_x[u]));
      sum = multiply_add(as_seen(a, number_of(from_a[u])), y, sum);
      sums[2] += squared(y);
    }
  }
  sums[0] += sum.re;
  sums[1] += sum.im;
}

/* c = alpha a b + beta c, for a few columns, where a is full or triangular. Blocks that follow each
 * other take the same rows of a, so that those come from the cache. */
KERNEL(gemv)(const kernel_arguments p) {
  const int member = MEMBER, column = BLOCK % p.blocks % p.c.cols;
  const group g = row_group(&p.a, BLOCK % p.blocks / p.c.cols, p.lanes);
  const int i = g.item, exists = i >= 0 && i < p.a.rows, is_full = p.a.shape == KERNEL_FULL;
  const int gap = p.a.unit || p.mode == GEMV_SKIPS_DIAGONAL;
  real sums[3] = {0, 0, 0};
  if (exists)
    add_dot(sums, &p.a, &p.b, member, i, column, !is_full && p.a.upper ? i + gap : 0,
            !is_full && !p.a.upper ? i + 1 - gap : p.a.cols, 1, 0, g);
  group_combine(g, BY_SUM, sums, PARTS);
  if (!exists || g.lane)
    return;
  number y = number_make(sums[0], sums[1]);
  if (!is_full && p.a.unit && i < p.a.cols)
    y = plus(y, get(&p.b, member, i, column));
  y = scaled(p.alpha, y);
  if (p.beta[0] != 0 || p.beta[1] != 0)
    y = plus(y, scaled(p.beta, get(&p.c, member, i, column)));
  put(&p.c, member, i, column, y);
}

/* H = I - tau v v^H with H^H x = (beta, 0, ...), as larfg makes it. v is 1, then x times `scale`.
 */
typedef struct {
  number tau, scale;
  real beta;
} reflector;

INLINE reflector reflector_for(number alpha, real squares_below) {
  reflector h = {zero(), zero(), alpha.re};
  if (squares_below + alpha.im * alpha.im < (real)NEGLIGIBLE_SQUARES)
    return h;
  const real norm = root(squares_below + squared(alpha));
  h.beta = alpha.re < 0 ? norm : -norm;
  h.tau = number_make((h.beta - alpha.re) / h.beta, -alpha.im / h.beta);
  const number pivot = number_make(alpha.re - h.beta, alpha.im);
  h.scale = times_real(conjugate(pivot), 1 / squared(pivot));
  return h;
}

/* Makes the reflector of the column x, and multiplies by it.
 *   a  M^H. Its first row is that column's place, and receives beta and v as LAPACK keeps them
 *   b  P^H. Its last row receives v          c  x
 *   d  receives a v, and then b v            e  receives tau          f  receives beta
 * The first m blocks take the rows of a, and the others those of b. Every block reads all of x, so
 * each finds the norm for itself, to the same bits. */
KERNEL(reflect)(const kernel_arguments p) {
  const int member = MEMBER, block = BLOCK % p.blocks, in_panel = block >= p.m;
  const group g = in_panel ? group_of(block - p.m, p.lanes, p.a.row_step == 1)
                           : row_group(&p.a, block, p.lanes);
  const kernel_matrix source = in_panel ? p.b : p.a;
  const int i = g.item, exists = in_panel ? i < p.b.rows - 1 : i > 0 && i < p.a.rows;
  const number alpha = get(&p.c, member, 0, 0), head = exists ? get(&source, member, i, 0) : zero();
  real sums[3] = {0, 0, 0};
  add_dot(sums, &source, &p.c, member, i, 0, 1, p.c.rows, exists, p.c.rows % 2, g);
  group_combine(g, BY_SUM, sums, 3);

  const reflector h = reflector_for(alpha, sums[2]);
  if (exists && !g.lane)
    put(&p.d, member, in_panel ? p.a.rows + i : i, 0,
        multiply_add(h.scale, number_make(sums[0], sums[1]), head));
  for (long long l = (long long)block * THREADS + THREAD; l < p.c.rows;
       l += (long long)p.blocks * THREADS) {
    const number v = l ? times(h.scale, get(&p.c, member, (int)l, 0)) : number_make(1, 0);
    put(&p.a, member, 0, (int)l, l ? conjugate(v) : number_make(h.beta, 0));
    put(&p.b, member, p.b.rows - 1, (int)l, conjugate(v));
  }
  if (!block && !THREAD) {
    put(&p.e, member, 0, 0, h.tau);
    store(&p.f, member, 0, 0, number_make(h.beta, 0));
  }
}

/* For a Hermitian update, which needs both in every block: the first element of y, and
 * -|tau|^2 (v^H (M - P Q^H) v) / 2, where Q^H v is P^H v with each pair swapped. */
INLINE real hermitian_terms(const kernel_arguments *p, int member, int k, number tau, number *y0) {
  const int panel = p->b.rows + 1;
  real sums[3] = {0, 0, 0};
  for (int i = THREAD; i < p->b.rows; i += THREADS)
    sums[2] += times(conjugate(get(&p->c, member, i, k)), get(&p->d, member, 1 + i, 0)).re;
  for (int l = THREAD; l < k; l += THREADS) {
    const number projection = get(&p->d, member, panel + l, 0);
    const number term = times(get(&p->b, member, 0, l), projection);
    sums[0] += term.re;
    sums[1] += term.im;
    sums[2] -= times(conjugate(get(&p->d, member, panel + (l ^ 1), 0)), projection).re;
  }
  const number first = get(&p->d, member, 1, 0);
  group_combine(whole_block(), BY_SUM, sums, 3);
  *y0 = times(tau, minus(first, number_make(sums[0], sums[1])));
  return -squared(tau) * sums[2] / 2;
}

/* Follows `reflect`: adds that reflector's update to the panel, and brings the first row of the
 * matrix up to date, which is the next vector to reflect.
 *   a  that row of M, as a column of M^H     b  Q          c  P          d  as `reflect` left it
 *   e  receives the row, as a column         f  tau
 * The last column of Q receives y = tau (M - P Q^H)^H v. In a Hermitian matrix the update is
 * v w^H + w v^H, so the last two columns of P are v and w, and those of Q are w and v. */
KERNEL(update)(const kernel_arguments p) {
  const int member = MEMBER, is_hermitian = p.mode == UPDATE_IS_HERMITIAN;
  const int k = p.b.cols - 1 - is_hermitian;
  const group g = group_of(BLOCK % p.blocks, p.lanes, 1);
  const int i = g.item;
  const number tau = get(&p.f, member, 0, 0), product = get(&p.d, member, 1 + i, 0);
  const number stale = get(&p.a, member, i, 0), v = is_hermitian ? get(&p.c, member, i, k) : zero();
  number pending_product = zero(), pending_row = zero(), y0 = zero();
  for (int l0 = g.lane; l0 < k; l0 += 4 * g.lanes) {
    UNROLL
    for (int u = 0; u < 4; u++) {
      const int l = least(l0 + u * g.lanes, k - 1);
      const number q = times_real(get(&p.b, member, i, l), (real)(l == l0 + u * g.lanes));
      pending_product = multiply_add(q, get(&p.d, member, p.b.rows + 1 + l, 0), pending_product);
      pending_row = multiply_add(q, conjugate(get(&p.c, member, 0, l)), pending_row);
    }
  }
  const real shift = is_hermitian ? hermitian_terms(&p, member, k, tau, &y0) : 0;
  real sums[4] = {pending_product.re, pending_row.re, pending_product.im, pending_row.im};
  group_combine(g, BY_SUM, sums, 2 * PARTS);
  if (g.lane || i >= p.b.rows)
    return;

  number y = times(tau, minus(product, number_make(sums[0], sums[2])));
  number row = minus(stale, number_make(sums[1], sums[3]));
  if (is_hermitian) {
    y = plus(y, times_real(v, shift));
    row = minus(row, times(v, number_make(y0.re + shift, -y0.im)));
    put(&p.b, member, i, k + 1, v);
    put(&p.c, member, i, k + 1, y);
  }
  put(&p.b, member, i, k, y);
  put(&p.e, member, i, 0, minus(row, y));
}
