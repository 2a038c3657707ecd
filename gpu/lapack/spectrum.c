/* Values alone come from bisection, and vectors from divide and conquer.
 *
 * That starts from blocks of order 1, and each level merges neighbouring blocks in pairs. The
 * kernels of gpu/kernels/spectrum.hip make each merge's own orthogonal matrix, and batched products
 * apply them. A block's vectors lie in that block's rows of an n x n matrix, from its first column
 * on. Deflation only serves accuracy here: the products are too quick for it to save time. */
#include "gpu/lapack/spectrum.h"

/* The vectors so far, and the matrices of this level's merges. */
typedef struct {
  view vectors, merges;
} basis;

static basis basis_begin(lapack_job *j, int64_t n) {
  const basis b = {job_matrix_of(j, real_type(j), n, n), job_matrix_of(j, real_type(j), n, n)};
  set(j, columns(b.vectors, 0, 1), 1, 1);
  return b;
}

/* Each half's vectors times its rows of the merge's matrix. Only the last merge may be ragged, and
 * a block after it that has no partner is carried over. Returns the matrix that is spare now. */
static view basis_merge(lapack_job *j, basis *b, int64_t half, int64_t merged, view spare) {
  const int64_t n = spare.rows, regular = merged / (2 * half) * 2 * half, ragged = merged - regular;
  const struct {
    int64_t start, order, width, count;
  } groups[] = {{0, half, 2 * half, regular / half},
                {regular, half, ragged, ragged > 0},
                {regular + half, ragged - half, ragged, ragged > 0}};
  for (int i = 0; i < COUNT_OF(groups); i++) {
    const int64_t start = groups[i].start, order = groups[i].order, width = groups[i].width;
    multiply_blocks(
        j, part(spare, start, order, 0, width), part(b->vectors, start, order, 0, order),
        part(b->merges, start, order, 0, width), groups[i].count, (int64_t[]){half, half, half});
  }
  copy(j, part(spare, merged, n - merged, 0, n - merged),
       part(b->vectors, merged, n - merged, 0, n - merged));
  const view old = b->vectors;
  b->vectors = spare;
  return old;
}

/* `results` receives the eigenvectors; or the right singular vectors, and then the left ones. */
static void divide_and_conquer(lapack_job *j, two_diagonals t, view values, view *results,
                               int count) {
  const int64_t n = values.rows;
  const view table = job_matrix_of(j, TYPE_D, n, MERGE_COLUMNS);
  basis bases[2];
  for (int i = 0; i < count; i++)
    bases[i] = basis_begin(j, n);
  view spare = job_matrix_of(j, real_type(j), n, n);
  for (int64_t half = 1; half < n; half *= 2) {
    const int64_t left_over = n % (2 * half), merged = left_over > half ? n : n - left_over;
    kernel_command k = {
        KERNEL_DEFLATE,
        PRECISION_D,
        .m = (int32_t)half,
        .blocks = (int32_t)ceil_div(merged, 2 * half),
        .lanes = 1,
        .mode = count == 2 ? MERGE_IS_SVD : 0,
        .operands = {part(table, 0, merged, 0, MERGE_COLUMNS), values, bases[0].vectors, t.d, t.e}};
    launch(j, &k);
    k.lanes = lanes_for(j, merged, min64(2 * half, n) / 2);
    k.blocks = (int32_t)ceil_div(merged, KERNEL_THREADS / k.lanes);
    k.operands[2] = bases[0].merges;
    k.operands[3] = bases[count - 1].merges;
    static const kernel_id steps[] = {KERNEL_SECULAR, KERNEL_WEIGHTS, KERNEL_VECTORS};
    for (int step = 0; step < COUNT_OF(steps); step++) {
      k.kernel = steps[step];
      launch(j, &k);
    }
    for (int i = 0; i < count; i++)
      spare = basis_merge(j, &bases[i], half, merged, spare);
  }
  for (int i = 0; i < count; i++) {
    results[i] = bases[i].vectors;
    job_free(j, bases[i].merges);
  }
  job_free(j, spare);
  job_free(j, table);
}

/* The eigenvalues from the `first` on. */
static view bisect(lapack_job *j, two_diagonals t, int64_t first) {
  enum { LATENCY_BOUND_THREADS = 65536 }; /* with more, each would wait for the arithmetic units */
  const view values = job_matrix_of(j, TYPE_D, t.d.rows - first, 1);
  const int64_t lanes = floor_power_of_two(
      min64(min64(KERNEL_THREADS, t.d.rows), LATENCY_BOUND_THREADS / (values.rows * j->batch)));
  launch(j, &(kernel_command){KERNEL_BISECT, PRECISION_D, .m = (int32_t)first,
                              .blocks = (int32_t)ceil_div(values.rows, KERNEL_THREADS / lanes),
                              .lanes = (int32_t)lanes, .operands = {t.d, t.e, values}});
  return values;
}

/* Each coupling e is torn out of T as a matrix of rank one, which takes |e| from the diagonal
 * entries on both sides of it. */
view tridiagonal_eigen(lapack_job *j, two_diagonals t, view *z) {
  if (!z)
    return bisect(j, t, 0);
  const view values = duplicate(j, t.d);
  map(j, MAP_ABS, values, -1, t.e, t.e, 1);
  map(j, MAP_ABS, from(values, 1, 0), -1, t.e, t.e, 1);
  divide_and_conquer(j, t, values, z, 1);
  return values;
}

/* They are the positive eigenvalues of Golub and Kahan's matrix, which is tridiagonal with zeros on
 * its diagonal, and d and e in turn beside it. */
view bidiagonal_values(lapack_job *j, two_diagonals b) {
  const int64_t n = b.d.rows;
  const two_diagonals t = {job_matrix_of(j, TYPE_D, 2 * n, 1), job_matrix_of(j, TYPE_D, 2 * n, 1)};
  view pairs = t.e;
  pairs.rows = pairs.ld = 2;
  pairs.cols = n;
  set(j, t.d, 0, 0);
  copy(j, columns(transposed(pairs), 0, 1), b.d);
  copy(j, columns(transposed(pairs), 1, 1), b.e);
  return reversed(j, bisect(j, t, n));
}

/* B is given one more column, of zeros, so that it has the form of every block. That column's
 * vector stays the last unit vector. */
view bidiagonal_svd(lapack_job *j, two_diagonals b, view *u, view *v) {
  const int64_t n = b.d.rows;
  const view values = job_matrix_of(j, TYPE_D, n + 1, 1);
  view vectors[2];
  set(j, values, 0, 0);
  divide_and_conquer(j, b, values, vectors, 2);
  *v = part(vectors[0], 0, n, 0, n);
  *u = part(vectors[1], 0, n, 0, n);
  return part(values, 0, n, 0, 1);
}
