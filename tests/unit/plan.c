/* A plan's steps, carried out in order by the plainest loops, give what the whole op gives. Small
 * integers and a unit diagonal make every result exact. */
#include "core/ops/plan.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { LD = 9, AREA = LD * LD, MEMBERS = 3 };
static double a[MEMBERS][AREA], b[MEMBERS][AREA], c[MEMBERS][AREA];

static bool is_stored(const view *v, int64_t i, int64_t j) {
  return v->shape == SHAPE_FULL || i == j || v->upper == (i < j);
}

static double entry(const view *v, int64_t member, int64_t i, int64_t j) {
  const int64_t row = v->trans ? j : i, column = v->trans ? i : j;
  const double *x = (const double *)view_matrix(v, member);
  if (v->shape == SHAPE_TRIANGULAR && (i == j || !is_stored(v, row, column)))
    return i == j;
  return is_stored(v, row, column) ? x[row + column * LD] : x[column + row * LD];
}

static double dot(const blas_op *o, int64_t member, int64_t i, int64_t j) {
  double sum = 0;
  for (int64_t l = 0; l < op_k(o); l++)
    sum += entry(&o->a, member, i, l) * entry(&o->b, member, l, j);
  return sum;
}

/* A solve repeats x += alpha c - a x, which is exact after as many turns as the triangle's order.
 */
static void run_member(const blas_op *o, int64_t member) {
  double *out = (double *)view_matrix(&o->c, member), given[LD][LD], found[LD][LD];
  for (int64_t turn = 0; turn < (o->kind == OP_SOLVE ? LD : 1); turn++) {
    for (int64_t i = 0; i < op_m(o); i++)
      for (int64_t j = 0; j < op_n(o); j++) {
        const double old = out[i + j * LD];
        const double sum = dot(o, member, i, j) + (o->kind == OP_RANK2 ? dot(o, member, j, i) : 0);
        given[i][j] = turn ? given[i][j] : old;
        found[i][j] = o->kind == OP_SOLVE ? old + creal(o->alpha) * given[i][j] - sum
                                          : creal(o->alpha) * sum + creal(o->beta) * old;
      }
    for (int64_t i = 0; i < op_m(o); i++)
      for (int64_t j = 0; j < op_n(o); j++)
        if (is_stored(&o->c, i, j))
          out[i + j * LD] = found[i][j];
  }
}

static void run(const blas_op *o) {
  for (int64_t member = 0; member < o->batch; member++)
    run_member(o, member);
}

static view random_matrix(double *data, int64_t height, int64_t width, bool is_transposed) {
  view v =
      view_of(data, is_transposed ? width : height, is_transposed ? height : width, LD, TYPE_D);
  v.trans = is_transposed;
  v.stride = AREA;
  v.upper = (uint8_t)between(0, 1);
  for (int i = 0; i < MEMBERS * AREA; i++)
    data[i] = (double)between(-2, 2);
  return v;
}

typedef enum { GEMM, GEMMT, SYR2K, SYMM, TRMM, TRSM } family;

static blas_op random_op(family r) {
  const bool is_left = between(0, 1);
  const int64_t m = between(1, LD), n = r == GEMMT || r == SYR2K ? m : between(1, LD);
  const int64_t k = r < SYMM
  ? between(1, LD) : is_left ? m : n;
  blas_op o = {r == SYR2K  ? OP_RANK2
               : r == TRSM ? OP_SOLVE
                           : OP_PRODUCT,
               PRECISION_D, 2,
               r == TRMM   ? 0
               : r == TRSM ? 1
                           : 3,
               .batch = between(1, MEMBERS)};
  o.a = random_matrix(*a, m, k, r != SYMM && between(0, 1));
  o.b = random_matrix(*b, k, n, r != SYMM && between(0, 1));
  o.c = random_matrix(*c, m, n, false);
  if (r >= TRMM)
    *(is_left ? &o.b : &o.a) = o.c;
  if (r != GEMM)
    (r < SYMM  ? &o.c
     : is_left ? &o.a
               : &o.b)
        ->shape = r < TRMM ? SHAPE_SYMMETRIC : SHAPE_TRIANGULAR;
  return o;
}

int main(void) {
  for (int turn = 0; turn < 6000; turn++) {
    double before[MEMBERS][AREA], expected[MEMBERS][AREA];
    const blas_op o = random_op(turn % (TRSM + 1));
    memcpy(before, c, sizeof c);
    run(&o);
    memcpy(expected, c, sizeof c);
    memcpy(c, before, sizeof c);

    plan p =
        plan_with_blocks(&o, (blocks){between(1, 5), between(1, 5), between(1, 5), between(1, 2)});
    p.band = between(0, 2);
    p.shares = (int)between(1, plan_most_shares(&p));
    for (p.share = p.shares - 1; p.share >= 0; p.share--) {
      plan_cursor at = {};
      int64_t outputs = 0;
      for (step s; plan_next(&p, &at, &s); outputs += s.last) {
        CHECK(s.output == outputs && s.op.kind != OP_RANK2);
        CHECK(op_m(&s.op) <= p.block.m && op_n(&s.op) <= p.block.n && op_k(&s.op) <= p.block.k);
        run(&s.op);
      }
    }
    for (int i = 0; i < MEMBERS * AREA; i++)
      CHECK(c[i / AREA][i % AREA] == expected[i / AREA][i % AREA]);
  }
}
