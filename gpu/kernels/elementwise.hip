/* Kernels that touch each element once. They take any types, and compute in double complex. */
#include "gpu/kernels/common.h"

/* Element (i, l) of the matrix that x stands for, with its shape filled out. */
INLINE number shaped_load(const kernel_matrix *x, int member, int i, int l) {
  const int mirrored = x->shape != KERNEL_FULL && !is_stored(x, i, l);
  if (x->shape == KERNEL_TRIANGULAR && (mirrored || (x->unit && i == l)))
    return number_make(!mirrored, 0);
  const number value = load(x, member, mirrored ? l : i, mirrored ? i : l);
  if (x->shape != KERNEL_HERMITIAN)
    return value;
  return number_make(value.re, i == l ? 0 : mirrored ? -value.im : value.im);
}

/* 2^e or 2^-e, where e is the exponent of x, kept within the range in which both are normal. */
INLINE double power_of_two(double x, int is_inverse) {
  long long bits;
  __builtin_memcpy(&bits, &x, sizeof bits);
  const int biased = greatest(1, least((int)(bits >> 52 & 2047), 2045));
  bits = (long long)(is_inverse ? 2046 - biased : biased) << 52;
  __builtin_memcpy(&x, &bits, sizeof bits);
  return x;
}

INLINE double random_entry(int i, int l) {
  unsigned long long x = ((unsigned long long)l << 32 | (unsigned)i) + 0x9e3779b97f4a7c15U;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return (x >> 63 ? -1 : 1) * (0.5 + (double)(int)(x >> 32 & 0x7fffff) * 0x1p-24);
}

INLINE number mapped(const kernel_arguments *p, int member, int i, int l) {
  if (p->mode == MAP_SET)
    return i == l ? number_make(p->beta[0], p->beta[1]) : number_make(p->alpha[0], p->alpha[1]);
  if (p->mode == MAP_COUNT)
    return number_make(i + p->alpha[0], 0);
  if (p->mode == MAP_RANDOM)
    return number_make(random_entry(i, l), 0);
  if (p->mode == MAP_GATHER_ROWS)
    return shaped_load(&p->a, member, as_index(load(&p->b, member, i, 0).re), l);
  number x = shaped_load(&p->a, member, i, p->mode == MAP_REVERSE ? p->a.cols - 1 - l : l);
  if (p->mode == MAP_DIVIDE) {
    const double divisor = load(&p->b, member, i, l).re;
    return number_make(x.re / divisor, x.im / divisor);
  }
  if (p->mode == MAP_NORMALISE || p->mode == MAP_RESTORE)
    return times_real(x, power_of_two(load(&p->b, member, i, l).re, p->mode == MAP_NORMALISE));
  if (p->mode == MAP_ABS)
    x = number_make(magnitude(x.re), 0);
  if (p->mode == MAP_MULTIPLY)
    x = times(x, load(&p->b, member, i, l));
  x = scaled(p->alpha, x);
  return p->beta[0] == 0 ? x : plus(x, scaled(p->beta, load(&p->c, member, i, l)));
}

/* c = f(a, b), as map_mode describes. A block has one tile, and writes only what c stores. */
KERNEL(map)(const kernel_arguments p) {
  const int down = (p.c.rows - 1) / MAP_TILE + 1, tile = BLOCK % p.blocks;
  const int i = tile % down * MAP_TILE + THREAD % MAP_TILE;
  if (i >= p.c.rows || tile / down > (p.c.cols - 1) / MAP_TILE)
    return;
  const int first = tile / down * MAP_TILE, end = least(first + MAP_TILE, p.c.cols);
  const int row = p.mode == MAP_SCATTER_ROWS ? as_index(load(&p.b, MEMBER, i, 0).re) : i;
  for (int l = first + THREAD / MAP_TILE; l < end; l += THREADS / MAP_TILE)
    if (p.c.shape == KERNEL_FULL || is_stored(&p.c, i, l))
      store(&p.c, MEMBER, row, l, mapped(&p, MEMBER, i, l));
}

INLINE double term(const kernel_arguments *p, int member, int i, int l) {
  const number x = shaped_load(&p->a, member, i, l);
  if (p->mode == REDUCE_DESCENTS)
    return i && !(x.re >= load(&p->a, member, i - 1, l).re);
  const double size = magnitude(x.re) + magnitude(x.im);
  if (p->mode == REDUCE_NORM) /* only a matrix of zeros has a norm of 0, whatever underflows */
    return combine(BY_MAX, combine(BY_MIN, size, 0x1p-1022), squared(x));
  return p->mode == REDUCE_SUM                   ? x.re
         : p->mode == REDUCE_MODULI && x.im != 0 ? root(squared(x))
                                                 : size;
}

/* c = f(a), as reduce_mode describes. A block has one element of c. Its threads take `lanes`
 * adjoining rows from each of several columns. */
KERNEL(reduce)(const kernel_arguments p) {
  const combination how = p.mode == REDUCE_MAX ? BY_MAX : p.mode == REDUCE_MIN ? BY_MIN : BY_SUM;
  const group g = group_of(0, p.lanes, 0);
  const int part = BLOCK % p.blocks;
  double result = how == BY_MIN ? __builtin_inf() : 0;
  for (long long l = part + (long long)g.item * p.blocks; l < p.a.cols;
       l += (long long)p.blocks * (THREADS / g.lanes))
    for (int i = g.lane; i < p.a.rows; i += g.lanes)
      result = combine(how, result, term(&p, MEMBER, i, (int)l));
  result = group_value(whole_block(), how, result);
  if (!THREAD)
    store(&p.c, MEMBER, part, 0, number_make(p.mode == REDUCE_NORM ? root(result) : result, 0));
}
