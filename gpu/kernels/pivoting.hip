/* The steps of factorisations that pivot, and the panels of small ones. Their choices stay on the
 * device, in a table of doubles, so that the host never waits. They do little arithmetic, so they
 * take any types, and compute in double complex. As in householder.hip, the matrix within a panel
 * is M - P Q^H. */
#include "gpu/kernels/common.h"

INLINE double cell(const kernel_matrix *table, int member, int i, int column) {
  return load(table, member, i, column).re;
}

INLINE int index_cell(const kernel_matrix *table, int member, int i, int column) {
  return as_index(cell(table, member, i, column));
}

INLINE void set_cell(const kernel_matrix *table, int member, int i, int column, double value) {
  store(table, member, i, column, number_make(value, 0));
}

INLINE double size_of(number x) { return magnitude(x.re) + magnitude(x.im); }

INLINE number quotient(number x, number y) {
  return times_real(times(x, conjugate(y)), 1 / squared(y));
}

/* A candidate for a pivot. Of equal keys, the one in the first place wins. */
typedef struct {
  double key, place;
} candidate;

INLINE candidate no_candidate(void) {
  const candidate none = {-__builtin_inf(), 0};
  return none;
}

INLINE candidate better(candidate best, double key, double place) {
  const candidate other = {key, place};
  return key > best.key || (key == best.key && place < best.place) ? other : best;
}

INLINE candidate best_in_block(candidate mine) {
  candidate best = {group_value(whole_block(), BY_MAX, mine.key), 0};
  best.place = group_value(whole_block(), BY_MIN, mine.key == best.key ? mine.place : 2e9);
  return best;
}

/* Element (i, l) of b c^H, or of b c^T, over their first `width` columns, shared among a group. */
INLINE number pending(const kernel_arguments *p, int member, int i, int l, int width, group g,
                      int is_hermitian) {
  number sum = zero();
  for (int k = g.lane; k < width; k += g.lanes) {
    const number q = load(&p->c, member, l, k);
    sum = multiply_add(load(&p->b, member, i, k), is_hermitian ? conjugate(q) : q, sum);
  }
  real sums[2] = {sum.re, sum.im};
  group_combine(g, BY_SUM, sums, 2);
  return number_make(sums[0], sums[1]);
}

INLINE void swap(const kernel_matrix *x, int member, int i, int l, int other_i, int other_l) {
  const number first = load(x, member, i, l);
  store(x, member, i, l, load(x, member, other_i, other_l));
  store(x, member, other_i, other_l, first);
}

/* QR with column pivoting. Each operand begins at the column that is next. */

INLINE int is_negligible(const kernel_matrix *table, int member, int i) {
  return cell(table, member, i, COLUMN_NORM) < cell(table, member, i, COLUMN_WEIGHT);
}

/* Chooses the next column, and moves its row of the table a and of b, which is Q, to the top. It is
 * the largest, or with PIVOT_IS_LIMITED the first that is not negligible. There is one block. */
KERNEL(choose)(const kernel_arguments p) {
  const int member = MEMBER;
  candidate mine = no_candidate();
  for (int i = THREAD; i < p.a.rows; i += THREADS)
    mine =
        better(mine,
               p.mode == PIVOT_IS_LIMITED
                   ? -cell(&p.a, member, i, COLUMN_SOURCE) - 0x1p31 * is_negligible(&p.a, member, i)
                   : cell(&p.a, member, i, COLUMN_NORM) * cell(&p.a, member, i, COLUMN_WEIGHT),
               i);
  const int chosen = as_index(best_in_block(mine).place);
  for (int l = THREAD; l < p.b.cols; l += THREADS)
    swap(&p.b, member, 0, l, chosen, l);
  if (THREAD < COLUMN_PARTNER)
    swap(&p.a, member, 0, THREAD, chosen, THREAD);
  else if (THREAD == COLUMN_PARTNER)
    set_cell(&p.a, member, 0, COLUMN_PARTNER, chosen);
}

/* Swaps the first column of a with the one that the table d has chosen, and writes its current
 * value to e from row m on. b is P, and c is Q, each with a column more than is in use. */
KERNEL(exchange)(const kernel_arguments p) {
  const group g = group_of(BLOCK % p.blocks, p.lanes, 1);
  const int member = MEMBER, i = g.item;
  const int chosen = p.mode == PIVOT_NEVER ? 0 : index_cell(&p.d, member, 0, COLUMN_PARTNER);
  const number update = pending(&p, member, i, 0, i < p.m ? 0 : p.b.cols - 1, g, 1);
  if (g.lane || i >= p.a.rows)
    return;
  store(&p.e, member, i, 0, minus(load(&p.a, member, i, chosen), update));
  swap(&p.a, member, i, 0, i, chosen);
}

/* Takes the first row of a, which is finished, out of the norms of its columns in the table d.
 * Where cancellation would leave too few digits, as Drmac and Bujanovic judge it with the tolerance
 * alpha, the norm is found afresh from the other rows. b is P, and c is Q. */
KERNEL(downdate)(const kernel_arguments p) {
  const group g = group_of(BLOCK % p.blocks, p.lanes, 0);
  const int member = MEMBER, l = g.item;
  const double norm = cell(&p.d, member, l, COLUMN_NORM),
               exact = cell(&p.d, member, l, COLUMN_EXACT);
  const double left = norm * norm - squared(load(&p.a, member, 0, l));
  const int is_lost = l < p.a.cols && norm > 0 && !(left > p.alpha[0] * exact * exact);
  double squares = 0;
  for (int i = 1 + g.lane; is_lost && i < p.a.rows; i += g.lanes)
    squares += squared(
        minus(load(&p.a, member, i, l), pending(&p, member, i, l, p.b.cols, group_of(0, 1, 0), 1)));
  squares = group_value(g, BY_SUM, squares);
  if (g.lane || l >= p.a.cols || !(norm > 0))
    return;
  set_cell(&p.d, member, l, COLUMN_NORM, combine(BY_MIN, norm, root(is_lost ? squares : left)));
  if (is_lost)
    set_cell(&p.d, member, l, COLUMN_EXACT, root(squares));
}

/* Bunch and Kaufman's L D L^H or L D L^T. The matrix is never permuted: the table says in which
 * place each row stands. Step m is `inspect` twice and then `eliminate`, all on the same grid, with
 *   a  M          b  P, which holds L          c  Q, which holds L D
 *   d  the current values of two columns       e  the table
 * The last two columns of P and Q are this step's. After a 2 x 2 pivot, the next step does nothing.
 */

#define GROWTH_BALANCE 0.6403882032022076 /* (1 + sqrt 17) / 8 */

/* The rows of LDL_NOTES, in which `inspect` leaves what `eliminate` is about to overwrite. */
enum { NOTE_IS_DONE, NOTE_ROW, NOTE_RIVAL_ROW, NOTE_RIVAL_PLACE, NOTE_RIVAL_SIZE };

INLINE candidate best_of_blocks(const kernel_arguments *p, int member, int which) {
  candidate mine = no_candidate();
  for (int block = THREAD; block < least(p->blocks, p->e.rows); block += THREADS)
    mine = better(mine, cell(&p->e, member, block, LDL_BEST + 2 * which),
                  cell(&p->e, member, block, LDL_BEST + 2 * which + 1));
  return best_in_block(mine);
}

/* Brings a column up to date, and finds each block's largest entry off the diagonal. It is the
 * column in place m, or with LDL_SECOND that of its largest entry, the rival, if that is needed. */
KERNEL(inspect)(const kernel_arguments p) {
  const int member = MEMBER, block = BLOCK % p.blocks, which = (p.mode & LDL_SECOND) != 0;
  const int is_done = cell(&p.e, member, p.m, LDL_IPIV) != 0,
            is_scribe = which && !block && !THREAD;
  int column = index_cell(&p.e, member, p.m, LDL_ROW);
  if (is_scribe)
    set_cell(&p.e, member, NOTE_IS_DONE, LDL_NOTES, is_done);
  if (is_done)
    return;
  if (which) {
    const candidate rival = best_of_blocks(&p, member, 0);
    const int rival_row = index_cell(&p.e, member, as_index(rival.place), LDL_ROW);
    if (is_scribe) {
      set_cell(&p.e, member, NOTE_ROW, LDL_NOTES, column);
      set_cell(&p.e, member, NOTE_RIVAL_ROW, LDL_NOTES, rival_row);
      set_cell(&p.e, member, NOTE_RIVAL_PLACE, LDL_NOTES, rival.place);
      set_cell(&p.e, member, NOTE_RIVAL_SIZE, LDL_NOTES, rival.key);
    }
    if (size_of(load(&p.d, member, column, 0)) >= GROWTH_BALANCE * rival.key)
      return;
    column = rival_row;
  }
  const group g = group_of(block, p.lanes, 1);
  const int i = g.item, is_hermitian = p.mode & LDL_IS_HERMITIAN;
  const double place = cell(&p.e, member, i, LDL_PLACE);
  const int is_live = i < p.a.rows && place >= p.m;
  number x = minus(load(&p.a, member, i, column),
                   pending(&p, member, i, column, is_live ? p.b.cols - 2 : 0, g, is_hermitian));
  x.im = is_hermitian && i == column ? 0 : x.im;
  if (is_live && !g.lane)
    store(&p.d, member, i, which, x);
  const candidate best = best_in_block(
      is_live && i != column ? better(no_candidate(), size_of(x), place) : no_candidate());
  if (!THREAD) {
    set_cell(&p.e, member, block, LDL_BEST + 2 * which, best.key);
    set_cell(&p.e, member, block, LDL_BEST + 2 * which + 1, best.place);
  }
}

/* Row i of L, beside a pivot in that row and in the rival's, scaled as LAPACK scales it. */
INLINE void divide_by_pair(const kernel_arguments *p, int member, int row, int rival_row,
                           number x[2]) {
  const number below = load(&p->d, member, rival_row, 0);
  const number above = p->mode & LDL_IS_HERMITIAN ? conjugate(below) : below;
  const number first = quotient(load(&p->d, member, row, 0), above);
  const number second = quotient(load(&p->d, member, rival_row, 1), below);
  const number determinant = minus(times(first, second), number_make(1, 0));
  const number left = minus(times(second, x[0]), x[1]), right = minus(times(first, x[1]), x[0]);
  x[0] = quotient(left, times(determinant, above));
  x[1] = quotient(right, times(determinant, below));
}

/* Chooses the pivot, and writes its columns to P, to Q, and to f as sytrf keeps them. */
KERNEL(eliminate)(const kernel_arguments p) {
  const int member = MEMBER;
  if (cell(&p.e, member, NOTE_IS_DONE, LDL_NOTES) != 0)
    return;
  const double across = best_of_blocks(&p, member, 1).key;
  const group g = group_of(BLOCK % p.blocks, p.lanes, 1);
  const int i = g.item, was = index_cell(&p.e, member, i, LDL_PLACE);
  if (g.lane || i >= p.a.rows || was < p.m)
    return;
  const int row = index_cell(&p.e, member, NOTE_ROW, LDL_NOTES);
  const int rival_row = index_cell(&p.e, member, NOTE_RIVAL_ROW, LDL_NOTES);
  const double rival = cell(&p.e, member, NOTE_RIVAL_SIZE, LDL_NOTES),
               own = size_of(load(&p.d, member, row, 0));
  const int swaps = own < GROWTH_BALANCE * rival && own < GROWTH_BALANCE * rival * (rival / across);
  const int is_pair = swaps && size_of(load(&p.d, member, rival_row, 1)) < GROWTH_BALANCE * across;
  const int last = p.m + is_pair,
            partner = swaps ? index_cell(&p.e, member, NOTE_RIVAL_PLACE, LDL_NOTES) : last;
  const int place = was == last ? partner : was == partner ? last : was, from = swaps && !is_pair;
  const number given[2] = {load(&p.d, member, i, from), load(&p.d, member, i, 1)};
  number x[2] = {given[0], given[1]};
  if (place > last && is_pair)
    divide_by_pair(&p, member, row, rival_row, x);
  else if (place > last)
    x[0] = quotient(x[0], load(&p.d, member, from ? rival_row : row, from));
  UNROLL
  for (int k = 0; k < 2; k++)
    if (k <= is_pair && place >= p.m + k) {
      store(&p.f, member, place, p.m + k, x[k]);
      store(&p.b, member, i, p.b.cols - 2 + k, place > last ? x[k] : zero());
      store(&p.c, member, i, p.b.cols - 2 + k, place > last ? given[k] : zero());
    }
  set_cell(&p.e, member, i, LDL_PLACE, place);
  set_cell(&p.e, member, place, LDL_ROW, i);
  if (place <= last)
    set_cell(&p.e, member, place, LDL_IPIV, (is_pair ? -1 : 1) * (partner + 1.0));
}

/* Applies to each column l of a the row interchanges from step b(l, 1) on, where step i swaps the
 * rows i and b(i, 0). A thread has one column. */
KERNEL(interchange)(const kernel_arguments p) {
  const int member = MEMBER, l = group_of(BLOCK % p.blocks, 1, 0).item;
  for (int i = greatest(0, index_cell(&p.b, member, l, 1)); l < p.a.cols && i < p.a.rows; i++) {
    const int other = index_cell(&p.b, member, i, 0);
    if (other != i)
      swap(&p.a, member, i, l, other, l);
  }
}

INLINE number paired(const kernel_matrix *x, int member, int i, int l, int is_pair) {
  const number first = load(x, member, i, l);
  return is_pair ? number_make(first.re, load(x, member, i, l + 1).re) : first;
}

/* Scales each eigenvector in a to a norm of 1, and turns a complex one so that its largest
 * component is real. In a real matrix, column l is the real part of a vector if b(l) is positive,
 * and its imaginary part if negative. */
KERNEL(standardise)(const kernel_arguments p) {
  const int member = MEMBER, l = BLOCK % p.blocks, is_real = p.a.type <= KERNEL_D;
  const double part = is_real ? cell(&p.b, member, l, 0) : 0;
  if (part < 0)
    return;
  candidate mine = no_candidate();
  for (int i = THREAD; i < p.a.rows; i += THREADS)
    mine = better(mine, squared(paired(&p.a, member, i, l, part > 0)), i);
  const int top = as_index(best_in_block(mine).place);
  const number largest = paired(&p.a, member, top, l, part > 0);
  double squares = 0;
  for (int i = THREAD; i < p.a.rows; i += THREADS)
    squares += squared(paired(&p.a, member, i, l, part > 0));
  const double norm = root(group_value(whole_block(), BY_SUM, squares));
  const number turn = is_real && part == 0
                          ? number_make(1, 0)
                          : times_real(conjugate(largest), 1 / root(squared(largest)));
  for (int i = THREAD; i < p.a.rows; i += THREADS) {
    number x = times_real(times(paired(&p.a, member, i, l, part > 0), turn), 1 / norm);
    x.im = i == top ? 0 : x.im;
    store(&p.a, member, i, l, x);
    if (part > 0)
      store(&p.a, member, i, l + 1, number_make(x.im, 0));
  }
}

/* The panels of small matrices, which begin at column m of a. A block has one matrix, and a thread
 * some of its rows. A singular or indefinite one gets Inf or NaN, which the checks find. */

INLINE int panel_end(const kernel_arguments *p) {
  return least(p->m + PANEL_WIDTH, least(p->a.rows, p->a.cols));
}

/* Interchanges whole rows, and notes that in b as getrf does. A real divisor is not inverted, so
 * that two equal rows cancel exactly. */
KERNEL(lu_panel)(const kernel_arguments p) {
  const int member = MEMBER, end = panel_end(&p);
  for (int k = p.m; k < end; k++) {
    candidate mine = no_candidate();
    for (int i = k + THREAD; i < p.a.rows; i += THREADS)
      mine = better(mine, size_of(load(&p.a, member, i, k)), i);
    const int chosen = greatest(k, least(as_index(best_in_block(mine).place), p.a.rows - 1));
    if (!THREAD)
      set_cell(&p.b, member, k, 0, chosen + 1);
    for (int l = THREAD; chosen != k && l < p.a.cols; l += THREADS)
      swap(&p.a, member, k, l, chosen, l);
    BARRIER();
    const number pivot = load(&p.a, member, k, k);
    for (int i = k + 1 + THREAD; i < p.a.rows; i += THREADS) {
      const number x = load(&p.a, member, i, k);
      const number ratio =
          pivot.im == 0 ? number_make(x.re / pivot.re, x.im / pivot.re) : quotient(x, pivot);
      store(&p.a, member, i, k, ratio);
      for (int l = k + 1; l < end; l++)
        store(&p.a, member, i, l,
              minus(load(&p.a, member, i, l), times(ratio, load(&p.a, member, k, l))));
    }
    BARRIER();
  }
}

/* In a's lower triangle. */
KERNEL(cholesky_panel)(const kernel_arguments p) {
  const int member = MEMBER, end = panel_end(&p);
  for (int k = p.m; k < end; k++) {
    const double diagonal = root(load(&p.a, member, k, k).re);
    BARRIER();
    for (int i = k + THREAD; i < p.a.rows; i += THREADS) {
      const number x = load(&p.a, member, i, k);
      store(&p.a, member, i, k,
            i == k ? number_make(diagonal, 0) : number_make(x.re / diagonal, x.im / diagonal));
    }
    BARRIER();
    for (int i = k + 1 + THREAD; i < p.a.rows; i += THREADS) {
      const number x = load(&p.a, member, i, k);
      for (int l = k + 1; l < least(end, i + 1); l++)
        store(&p.a, member, i, l,
              minus(load(&p.a, member, i, l), times(x, conjugate(load(&p.a, member, l, k)))));
    }
    BARRIER();
  }
}
