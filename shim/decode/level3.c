/* From arguments to an op. Row-major ends here: its storage holds the transposes, and c' = b' a'.
 */
#include "shim/decode/level3.h"

typedef struct {
  const call *call;
  argument bad;
  bool row_major;
} decoder;

/* Keeps the fault that stands first in the argument list, as the reference does. */
static void require(decoder *d, argument a, bool holds) {
  const uint8_t *position = d->call->signature->position;
  if (!holds && (!d->bad || position[a] < position[d->bad]))
    d->bad = a;
}

static int read_flag(decoder *d, argument a) {
  const int choice = call_has(d->call, a) ? call_flag(d->call, a) : 0;
  require(d, a, choice >= 0);
  return choice < 0 ? 0 : choice;
}

static int64_t read_count(decoder *d, argument a, int64_t otherwise) {
  const int64_t count = call_has(d->call, a) ? call_integer(d->call, a) : otherwise;
  require(d, a, count >= 0);
  return max64(count, 0);
}

static transpose read_trans(decoder *d, argument a) {
  const int choice = read_flag(d, a);
  return choice == TRANS_C && !precision_is_complex(d->call->signature->precision) ? TRANS_T
                                                                                   : choice;
}

/* The matrix argument `a`, which is height x width once `trans` is applied. */
static view read_matrix(decoder *d, argument a, int64_t height, int64_t width, transpose trans) {
  const call *c = d->call;
  const bool swapped = (trans != TRANS_N) != d->row_major;
  view v = {.rows = swapped ? width : height,
            .cols = swapped ? height : width,
            .ld = call_integer(c, argument_ld[a]),
            .stride = read_count(d, argument_stride[a], 0),
            .size = (uint8_t)precision_size(c->signature->precision),
            .trans = trans};
  require(d, argument_ld[a], v.ld >= max64(1, v.rows));
  if (c->signature->has_lists && call_word(c, a))
    v.list = (void *const *)call_word(c, a) + c->first_member;
  else
    v.data = (char *)call_word(c, a);
  return v;
}

static view with_shape(decoder *d, view v, shape s) {
  v.shape = s;
  v.upper = (read_flag(d, ARG_UPLO) == 0) != d->row_major;
  v.unit = read_flag(d, ARG_DIAG) == 1;
  return v;
}

static void require_matrix(decoder *d, argument a, const view *v, int64_t batch) {
  bool present = v->list || v->data;
  for (int64_t member = 0; v->list && present && member < batch; member++)
    present = v->list[member] != nullptr;
  require(d, a, present);
}

int64_t decode_count(const call *c) {
  return call_has(c, ARG_GROUP_COUNT) ? call_integer(c, ARG_GROUP_COUNT) : 1;
}

/* Fills the views as the arguments name them: `a` is the shaped factor, whichever its side. */
static void read_operands(decoder *d, blas_op *o, bool right) {
  const family f = d->call->signature->family;
  const bool hermitian = f == FAMILY_HEMM || f == FAMILY_HERK || f == FAMILY_HER2K;
  const shape symmetry = hermitian ? SHAPE_HERMITIAN : SHAPE_SYMMETRIC;
  const int64_t n = read_count(d, ARG_N, 0), m = read_count(d, ARG_M, n);
  const int64_t k = read_count(d, ARG_K, right ? n : m);
  const transpose trans = read_trans(d, ARG_TRANSA);
  o->c = read_matrix(d, call_has(d->call, ARG_C) ? ARG_C : ARG_B, m, n, TRANS_N);
  if (call_has(d->call, ARG_SIDE)) {
    const bool triangular = f == FAMILY_TRMM || f == FAMILY_TRSM;
    o->a =
        with_shape(d, read_matrix(d, ARG_A, k, k, trans), triangular ? SHAPE_TRIANGULAR : symmetry);
    o->b = read_matrix(d, ARG_B, m, n, TRANS_N);
    return;
  }
  o->a = read_matrix(d, ARG_A, m, k, trans);
  if (call_has(d->call, ARG_TRANSB))
    o->b = read_matrix(d, ARG_B, k, n, read_trans(d, ARG_TRANSB));
  else {
    require(d, ARG_TRANSA, trans != (hermitian ? TRANS_T : TRANS_C));
    o->b =
        view_mirror(call_has(d->call, ARG_B) ? read_matrix(d, ARG_B, n, k, trans) : o->a, symmetry);
  }
  if (f != FAMILY_GEMM)
    o->c = with_shape(d, o->c, f == FAMILY_GEMMT ? SHAPE_TRIANGULAR : symmetry);
}

argument decode_next(call *c, blas_op *o) {
  const family f = c->signature->family;
  decoder d = {.call = c};
  d.row_major = call_has(c, ARG_LAYOUT) && read_flag(&d, ARG_LAYOUT) == 0;
  const bool right = read_flag(&d, ARG_SIDE) == 1, in_place = !call_has(c, ARG_C);
  o->kind = f == FAMILY_TRSM                         ? OP_SOLVE
            : f == FAMILY_SYR2K || f == FAMILY_HER2K ? OP_RANK2
                                                     : OP_PRODUCT;
  o->precision = c->signature->precision;
  o->batch = read_count(&d, call_has(c, ARG_GROUP_SIZE) ? ARG_GROUP_SIZE : ARG_BATCH, 1);
  o->alpha = 0;
  o->beta = o->kind == OP_SOLVE;
  read_operands(&d, o, right);
  require(&d, ARG_ALPHA, call_scalar(c, ARG_ALPHA, &o->alpha));
  require(&d, ARG_BETA, !call_has(c, ARG_BETA) || call_scalar(c, ARG_BETA, &o->beta));

  if (!op_is_empty(o)) {
    const bool reads_factors = o->alpha != 0 && o->a.rows && o->a.cols;
    if (reads_factors) {
      require_matrix(&d, ARG_A, &o->a, o->batch);
      require_matrix(&d, call_has(c, ARG_B) ? ARG_B : ARG_A, &o->b, o->batch);
    }
    if (reads_factors || o->beta != 1 || in_place)
      require_matrix(&d, in_place ? ARG_B : ARG_C, &o->c, o->batch);
    require(&d, in_place ? ARG_STRIDE_B : ARG_STRIDE_C,
            o->batch == 1 || o->c.list || o->c.stride || !o->c.data);
    if (f == FAMILY_TRMM && !d.bad && reads_factors &&
        view_matrix(&o->b, 0) == view_matrix(&o->c, 0)) {
      require(&d, ARG_LDC, o->b.ld == o->c.ld);
      require(&d, ARG_STRIDE_C, o->batch == 1 || o->b.stride == o->c.stride);
    }
  }
  if (right != d.row_major) {
    const view a = o->a;
    o->a = o->b;
    o->b = a;
  }
  c->group++;
  c->first_member += o->batch;
  return d.bad;
}
