/* The order of the steps. Their sizes are chosen in gpu/level3/blocking.c. */
#include "core/ops/plan.h"

plan plan_with_blocks(const blas_op *o, blocks block) {
  if (o->a.shape != SHAPE_FULL)
    block.m = block.k = min64(block.m, block.k);
  if (o->b.shape != SHAPE_FULL)
    block.n = block.k = min64(block.n, block.k);
  if (o->c.shape != SHAPE_FULL)
    block.m = block.n = min64(block.m, block.n);
  return (plan){.op = *o,
                .block = block,
                .tiles_m = ceil_div(op_m(o), block.m),
                .tiles_n = ceil_div(op_n(o), block.n),
                .tiles_k = max64(1, ceil_div(op_k(o), block.k))};
}

/* Whether the tile on the diagonal of a triangular factor depends on tiles of higher index. */
static bool looks_ahead(const blas_op *o) {
  return o->a.shape == SHAPE_TRIANGULAR ? view_acts_upper(&o->a) : !view_acts_upper(&o->b);
}

/* A solve starts at the end that depends on nothing, a product at the end that nothing needs. */
static bool runs_backwards(const blas_op *o, const view *factor) {
  return factor->shape == SHAPE_TRIANGULAR && looks_ahead(o) == (o->kind == OP_SOLVE);
}

/* Adds a row or a column to the finished rectangle. A square has the most outputs for its inputs,
 * so results flow back early, and every row and column is still visited in order. */
static bool grow_front(const plan *p, plan_cursor *at) {
  const int64_t height = min64(p->band ? p->band : p->tiles_m, p->tiles_m - at->band_start);
  const bool more_rows = at->rows < height, more_cols = at->cols < p->tiles_n;
  at->along = 0;
  at->in_row =
      more_rows && (p->band || !more_cols || at->rows * p->block.m <= at->cols * p->block.n);
  if (at->in_row)
    at->rows++;
  else if (more_cols)
    at->cols++;
  else {
    at->rows = at->cols = 0;
    at->band_start += height;
    if (at->band_start == p->tiles_m) {
      at->band_start = 0;
      at->member += p->block.batch;
    }
  }
  return at->member < p->op.batch;
}

/* Outputs depend on each other along a triangular factor only, so shares are cut across it. */
static bool shared_by_rows(const plan *p) {
  return p->op.b.shape == SHAPE_TRIANGULAR ||
         (p->op.a.shape != SHAPE_TRIANGULAR && p->tiles_m > p->tiles_n);
}

static int64_t lines(const plan *p) { return shared_by_rows(p) ? p->tiles_m : p->tiles_n; }

int64_t plan_most_shares(const plan *p) { return lines(p) * ceil_div(p->op.batch, p->block.batch); }

static int64_t line_of(const plan *p, const plan_cursor *at) {
  return at->member / p->block.batch * lines(p) + (shared_by_rows(p) ? at->i : at->j);
}

static bool is_wanted(const plan *p, const plan_cursor *at) {
  const view *c = &p->op.c;
  return (c->shape == SHAPE_FULL || at->i == at->j || c->upper == (at->i < at->j)) &&
         (!p->shares || line_of(p, at) % p->shares == p->share);
}

static bool next_output(const plan *p, plan_cursor *at) {
  const blas_op *o = &p->op;
  do {
    while (at->along == (at->in_row ? at->cols : at->rows))
      if (!grow_front(p, at))
        return false;
    at->i = at->band_start + (at->in_row ? at->rows - 1 : at->along);
    at->j = at->in_row ? at->along : at->cols - 1;
    at->along++;
  } while (!is_wanted(p, at));
  if (runs_backwards(o, &o->a))
    at->i = p->tiles_m - 1 - at->i;
  if (runs_backwards(o, &o->b))
    at->j = p->tiles_n - 1 - at->j;

  const int64_t diagonal = o->a.shape == SHAPE_TRIANGULAR ? at->i : at->j;
  if (op_is_triangular(o))
    at->terms = looks_ahead(o) ? p->tiles_k - diagonal : diagonal + 1;
  else
    at->terms = o->kind == OP_RANK2 ? 2 * p->tiles_k : p->tiles_k;
  at->term = 0;
  at->outputs++;
  return true;
}

/* The inner index of the current term. With a triangular factor a product starts on the diagonal,
 * where it may overwrite its input, and a solve ends there. */
static int64_t inner_index(const plan *p, const plan_cursor *at) {
  const blas_op *o = &p->op;
  if (!op_is_triangular(o))
    return o->kind == OP_RANK2 ? at->term / 2 : at->term;
  const int64_t diagonal = o->a.shape == SHAPE_TRIANGULAR ? at->i : at->j;
  const int64_t distance = o->kind == OP_SOLVE ? at->terms - 1 - at->term : at->term;
  return looks_ahead(o) ? diagonal + distance : diagonal - distance;
}

bool plan_next(const plan *p, plan_cursor *at, step *out) {
  if (at->member >= p->op.batch || (at->term == at->terms && !next_output(p, at)))
    return false;
  blas_op o = op_members(p->op, at->member, min64(p->block.batch, p->op.batch - at->member));
  const bool first = at->term == 0, last = at->term == at->terms - 1;
  const int64_t i = at->i * p->block.m, m = min64(p->block.m, op_m(&o) - i);
  const int64_t j = at->j * p->block.n, n = min64(p->block.n, op_n(&o) - j);
  const int64_t l = inner_index(p, at) * p->block.k, k = min64(p->block.k, op_k(&o) - l);

  if (o.kind == OP_RANK2 && at->term % 2) {
    /* (alpha a b)' = alpha' b' a' */
    const view a = o.a;
    o.a = view_mirror(o.b, o.c.shape);
    o.b = view_mirror(a, o.c.shape);
    o.alpha = o.c.shape == SHAPE_HERMITIAN ? conj(o.alpha) : o.alpha;
  }
  if (o.kind == OP_SOLVE) {
    /* x_i = a_ii^-1 (alpha c_i - sum a_il x_l) */
    const double complex scale = first ? o.alpha : 1;
    o.alpha = last ? scale : -1;
    o.beta = last ? 1 : scale;
  } else if (!first)
    o.beta = 1;
  if (o.kind != OP_SOLVE || !last)
    o.kind = OP_PRODUCT;
  o.a = view_tile(o.a, i, m, l, k);
  o.b = view_tile(o.b, l, k, j, n);
  o.c = view_tile(o.c, i, m, j, n);

  *out = (step){.op = o, .output = at->outputs - 1, .last = last};
  out->chain = p->op.kind == OP_SOLVE ? line_of(p, at) / max64(1, p->shares) : out->output;
  at->term++;
  return true;
}
