/* Between them, these two kernels serve all of level 3. Only the server launches them. */
#define THREADS LEVEL3_THREADS
#include "gpu/kernels/prelude.h"

/* Most AMD cards have too few registers for a whole block of doubles, so it takes two passes there.
 * The tests' build does so in one precision. */
#if (defined(__AMDGCN__) && PRECISION % 2) || (defined(KERNELS_ON_CPU) && PRECISION == 3)
#define PASSES 2
#else
#define PASSES 1
#endif

enum {
  BLOCK_ROWS = PARTS == 1 ? PRODUCT_REAL_ROWS : PRODUCT_COMPLEX_ROWS,
  ROWS = BLOCK_ROWS / PASSES,
  COLUMNS = PRODUCT_COLUMNS,
  DEPTH = PRODUCT_DEPTH,
  MY_ROWS = ROWS / 16, /* a thread holds every 8th row, and two adjoining columns in every 8 */
  MY_COLUMNS = COLUMNS / 8,
  PAD = 4, /* so that the four depths that a group reads at once lie in different banks */
  PITCH_A = ROWS + PAD,
  PITCH_B = COLUMNS + PAD,
};

/* One thread's part in copying a slice of a factor, `extent` x DEPTH, to shared memory.
 * Neighbouring threads take neighbouring addresses, whichever way the factor lies. */
typedef struct {
  int i, l, di, dl;
} route;

INLINE route route_for(const kernel_matrix *x, int extent) {
  const route down = {THREAD % extent, THREAD / extent, 0, THREADS / extent};
  const route across = {THREAD / DEPTH, THREAD % DEPTH, (int)THREADS / DEPTH, 0};
  return x->row_step == 1 ? down : across;
}

INLINE void fetch(element *mine, int extent, const kernel_matrix *x, route r, int member, int i0,
                  int rows, int l0, int k) {
  const int count = extent * DEPTH / THREADS;
  const int stored_whole =
      x->shape == KERNEL_FULL || (x->upper ? l0 >= i0 + extent : l0 + DEPTH <= i0);
  if (stored_whole && l0 + DEPTH <= k && i0 + extent <= rows) {
    const element *from = element_at(x, member, i0 + r.i, l0 + r.l);
    const long long step = r.di * x->row_step + r.dl * x->column_step;
    UNROLL
    for (int e = 0; e < count; e++)
      mine[e] = from[e * step];
    return;
  }
  UNROLL
  for (int e = 0; e < count; e++) {
    const int i = i0 + r.i + e * r.di, l = l0 + r.l + e * r.dl;
    mine[e] = i < rows && l < k ? element_read(x, member, i, l) : element_of(number_make(0, 0));
  }
}

/* A slice holds the real parts, depth by depth, and then the imaginary ones. */
INLINE void stash(real *slice, const element *mine, int extent, const kernel_matrix *x, route r) {
  const int pitch = extent + PAD;
  int at = r.l * pitch + r.i;
  UNROLL
  for (int e = 0; e < extent * DEPTH / THREADS; e++, at += r.dl * pitch + r.di) {
    slice[at + IM * DEPTH * pitch] = x->conjugated ? -mine[e].part[IM] : mine[e].part[IM];
    slice[at] = mine[e].part[0];
  }
}

INLINE int is_finite(const element *mine, int extent) {
  stored zero = 0;
  UNROLL
  for (int e = 0; e < extent * DEPTH / THREADS; e++)
    zero += 0 * mine[e].part[0] + 0 * mine[e].part[IM];
  return zero == 0;
}

INLINE number slice_at(const real *slice, int pitch, int l, int i) {
  return number_make(slice[l * pitch + i], slice[(IM * DEPTH + l) * pitch + i]);
}

INLINE int column_offset(int j) { return j / 2 * 8 + j % 2; }

/* Adds a slice term by term. With `masked`, a triangle's other half is skipped, not multiplied as
 * zeros: 0 times Inf would put NaN where none belongs. (i0, j0, l0) is where the block lies. */
INLINE void accumulate(number sum[MY_ROWS][MY_COLUMNS], const real *a, const real *b, int row,
                       int column, int masked, const kernel_arguments *p, int i0, int j0, int l0) {
  ROLLED
  for (int l = 0; l < DEPTH; l++) {
    UNROLL
    for (int j = 0; j < MY_COLUMNS; j++) {
      const int c = column + column_offset(j);
      const number y = slice_at(b, PITCH_B, l, c);
      const int wanted =
          !masked || p->b.shape != KERNEL_TRIANGULAR || is_stored(&p->b, j0 + c, l0 + l);
      UNROLL
      for (int i = 0; i < MY_ROWS; i++) {
        const number x = slice_at(a, PITCH_A, l, row + 8 * i);
        if (wanted && (!masked || p->a.shape != KERNEL_TRIANGULAR ||
                       is_stored(&p->a, i0 + row + 8 * i, l0 + l)))
          sum[i][j] = multiply_add(x, y, sum[i][j]);
      }
    }
  }
}

#if MATRIX_CORES
/* A 16 x 8 block += (16 x 4)(4 x 8), across a warp. c and d are this thread's two rows of it. */
INLINE void matrix_add(real *c0, real *c1, real *d0, real *d1, real upper, real lower, real y) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(*c0), "+d"(*c1), "+d"(*d0), "+d"(*d1)
      : "d"(upper), "d"(lower), "d"(y));
#else
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+d"(*c0), "+d"(*c1), "+d"(*d0), "+d"(*d1)
      : "d"(upper), "d"(lower), "d"(y));
#endif
}

#define MATRIX_ADD(part, xpart, y)                                                                 \
  matrix_add(&sum[i][j].part, &sum[i][j + 1].part, &sum[i + 1][j].part, &sum[i + 1][j + 1].part,   \
             x[i].xpart, x[i + 1].xpart, y)

INLINE void accumulate_by_matrices(number sum[MY_ROWS][MY_COLUMNS], const real *a, const real *b,
                                   int row, int column) {
  const int lane = THREAD % 32;
  UNROLL
  for (int l = 0; l < DEPTH; l += 4) {
    number x[MY_ROWS];
    UNROLL
    for (int i = 0; i < MY_ROWS; i++)
      x[i] = slice_at(a, PITCH_A, l + lane % 4, row + 8 * i);
    UNROLL
    for (int j = 0; j < MY_COLUMNS; j += 2) {
      const number y = slice_at(b, PITCH_B, l + lane % 4, column - lane % 4 * 2 + lane / 4 + 4 * j);
      UNROLL
      for (int i = 0; i < MY_ROWS; i += 2) {
        MATRIX_ADD(re, re, y.re);
        if (PARTS == 2)
          MATRIX_ADD(im, re, y.im);
      }
      UNROLL
      for (int i = 0; PARTS == 2 && i < MY_ROWS; i += 2) {
        MATRIX_ADD(re, im, -y.im);
        MATRIX_ADD(im, im, y.re);
      }
    }
  }
}
#endif

/* The ROWS x COLUMNS of the product that begin at (i0, j0). While one slice is multiplied, the
 * next is on its way from memory. */
INLINE void product_at(const kernel_arguments *p, int member, int i0, int j0) {
  SHARED real slices_a[2][PARTS * DEPTH * PITCH_A], slices_b[2][PARTS * DEPTH * PITCH_B];
  SHARED int needs_mask[2]; /* that buffer has held an Inf or a NaN */
  const int group_row = THREAD / 32 % 2 * (ROWS / 2), group_column = THREAD / 64 * (COLUMNS / 2);
  const int row = group_row + THREAD % 32 / 4, column = group_column + THREAD % 4 * 2;
  const int is_inside = i0 + group_row < p->m && j0 + group_column < p->n;

  /* The depths at which this block meets a triangle's diagonal. Those to one side are all zero. */
  const int on_left = p->a.shape == KERNEL_TRIANGULAR,
            triangular = on_left || p->b.shape == KERNEL_TRIANGULAR;
  const int upper = on_left ? p->a.upper : p->b.upper;
  const int diagonal = on_left ? i0 : j0, past_diagonal = on_left ? i0 + ROWS : j0 + COLUMNS;
  const int first = triangular && upper ? diagonal : 0;
  const int end = triangular && !upper && past_diagonal < p->k ? past_diagonal : p->k;

  const route route_a = route_for(&p->a, ROWS), route_b = route_for(&p->b, COLUMNS);
  element next_a[ROWS * DEPTH / THREADS] = {{{0}}};
  element next_b[COLUMNS * DEPTH / THREADS] = {{{0}}};
  number sum[MY_ROWS][MY_COLUMNS];
  UNROLL
  for (int i = 0; i < MY_ROWS; i++) {
    UNROLL
    for (int j = 0; j < MY_COLUMNS; j++)
      sum[i][j] = number_make(0, 0);
  }
  if (THREAD < 2)
    needs_mask[THREAD] = 0;
  BARRIER();
  for (int l0 = first - DEPTH, now = 0; l0 < end; l0 += DEPTH, now ^= 1) {
    const int has_next = l0 + DEPTH < end;
    if (has_next) {
      fetch(next_a, ROWS, &p->a, route_a, member, i0, p->m, l0 + DEPTH, p->k);
      fetch(next_b, COLUMNS, &p->b, route_b, member, j0, p->n, l0 + DEPTH, p->k);
    }
    const real *a = slices_a[now], *b = slices_b[now];
    if (l0 >= first && is_inside) {
      if (triangular && l0 >= diagonal && l0 < past_diagonal && needs_mask[now])
        accumulate(sum, a, b, row, column, 1, p, i0, j0, l0);
      else
#if MATRIX_CORES
        accumulate_by_matrices(sum, a, b, row, column);
#else
        accumulate(sum, a, b, row, column, 0, p, i0, j0, l0);
#endif
    }
    if (has_next) {
      stash(slices_a[now ^ 1], next_a, ROWS, &p->a, route_a);
      stash(slices_b[now ^ 1], next_b, COLUMNS, &p->b, route_b);
      if (triangular && l0 + DEPTH >= diagonal && l0 + DEPTH < past_diagonal &&
          !(on_left ? is_finite(next_b, COLUMNS) : is_finite(next_a, ROWS)))
        __atomic_fetch_or(&needs_mask[now ^ 1], 1, __ATOMIC_RELAXED);
    }
    BARRIER();
  }

  const int reads_c = p->beta[0] != 0 || p->beta[1] != 0;
  UNROLL
  for (int j = 0; j < MY_COLUMNS; j++) {
    element *to = element_at(&p->c, member, 0, j0 + column + column_offset(j)) + i0 + row;
    UNROLL
    for (int i = 0; i < MY_ROWS; i++) {
      if (i0 + row + 8 * i < p->m && j0 + column + column_offset(j) < p->n) {
        const number x = scaled(p->alpha, sum[i][j]);
        const number y = reads_c ? scaled(p->beta, number_of(to[8L * i])) : number_make(0, 0);
        to[8L * i] = element_of(number_make(x.re + y.re, x.im + y.im));
      }
    }
  }
}

/* c = alpha a b^T + beta c, where a is m x k and b is n x k. */
KERNEL(product)(const kernel_arguments p) {
  const int down = (p.m + BLOCK_ROWS - 1) / BLOCK_ROWS, across = (p.n + COLUMNS - 1) / COLUMNS;
  const int member = BLOCK / (down * across), block = BLOCK % (down * across);
  const int band = block / (PRODUCT_BAND * across) * PRODUCT_BAND, within = block - band * across;
  const int height = down - band < PRODUCT_BAND ? down - band : PRODUCT_BAND;
  const int i0 = (band + within % height) * BLOCK_ROWS, j0 = within / height * COLUMNS;
  ROLLED
  for (int pass = 0; pass < PASSES && (!pass || i0 + pass * ROWS < p.m); pass++)
    product_at(&p, member, i0 + pass * ROWS, j0);
}

/* x / y, by Smith's method if complex, since |y|^2 may overflow. */
INLINE number divide(number x, number y) {
  if (PARTS == 1)
    return number_make(x.re / y.re, 0);
  const int turned = (y.re < 0 ? -y.re : y.re) < (y.im < 0 ? -y.im : y.im);
  const number u = turned ? number_make(x.im, -x.re) : x, v = turned ? number_make(y.im, -y.re) : y;
  const real ratio = v.im / v.re, size = v.re + v.im * ratio;
  return number_make((u.re + u.im * ratio) / size, (u.im - u.re * ratio) / size);
}

INLINE number coefficient(const kernel_matrix *a, int member, int i, int l) {
  const number x = number_of(element_read(a, member, i, l));
  return number_make(x.re, a->conjugated ? -x.im : x.im);
}

/* c = alpha a^-1 c, by substitution, for an order m of at most SOLVE_ORDER. A thread holds one row
 * of a few columns, in the order of solving. At each step one row is complete, and all later rows
 * subtract their multiple of it. */
KERNEL(solve)(const kernel_arguments p) {
  SHARED number solved[2][SOLVE_COLUMNS];
  const int across = (p.n + SOLVE_COLUMNS - 1) / SOLVE_COLUMNS;
  const int member = BLOCK / across, j0 = BLOCK % across * SOLVE_COLUMNS;
  const int is_inside = THREAD < p.m, forwards = p.a.upper ? -1 : 1,
            start = p.a.upper ? p.m - 1 : 0;
  const int i = start + forwards * THREAD;
  number x[SOLVE_COLUMNS],
      next = is_inside ? coefficient(&p.a, member, i, start) : number_make(0, 0);
  UNROLL
  for (int j = 0; j < SOLVE_COLUMNS; j++) {
    const int exists = is_inside && j0 + j < p.n;
    x[j] = exists ? scaled(p.alpha, number_of(*element_at(&p.c, member, i, j0 + j)))
                  : number_make(1, 0);
  }
  for (int step = 0; step < p.m; step++) {
    const number a = next;
    if (is_inside && THREAD > step)
      next = coefficient(&p.a, member, i, start + forwards * (step + 1));
    UNROLL
    for (int j = 0; j < SOLVE_COLUMNS; j++) {
      if (THREAD == step)
        solved[step % 2][j] = x[j] = p.a.unit ? x[j] : divide(x[j], a);
    }
    BARRIER();
    UNROLL
    for (int j = 0; j < SOLVE_COLUMNS; j++) {
      if (THREAD > step)
        x[j] = multiply_add(number_make(-a.re, -a.im), solved[step % 2][j], x[j]);
    }
  }
  UNROLL
  for (int j = 0; j < SOLVE_COLUMNS; j++) {
    if (is_inside && j0 + j < p.n)
      *element_at(&p.c, member, i, j0 + j) = element_of(x[j]);
  }
}
