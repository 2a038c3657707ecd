#include "gpu/backend/dispatch.h"
#include "gpu/backend/builtin_kernels.h"
#include "gpu/backend/emulation.h"
#include "gpu/backend/vendor_blas.h"
#include "gpu/queue/kernel_interface.h"

static bool needs_builtin(const device *d, const blas_op *o) {
  return !d->has_blas || (o->kind == OP_SOLVE && !d->vendor->blas.solves_by_substitution);
}

/* A vendor's trmm or symm may multiply by zeros in place of the other triangle, which turns an Inf
 * into NaN: cuBLAS's dsymm does. They have no strided batch of trmm or trsm, and a launch for each
 * small member is slow. */
static bool uses_builtin(const device *d, const blas_op *o) {
  const bool better = op_shaped_factor(o) && (o->kind == OP_PRODUCT || o->batch > 1);
  return needs_builtin(d, o) || (better && d->prefers_builtin);
}

/* x1 = a11^-1 (alpha c1), then x2 = a22^-1 (alpha c2 - a21 x1), in the order that the triangle
 * asks. */
static void solve_by_halves(device *d, stream_role role, const blas_op *o) {
  const bool left = o->a.shape != SHAPE_FULL;
  const view *triangle = op_shaped_factor(o);
  const int64_t half = round_up(op_k(o) / 2, SOLVE_ORDER), starts[] = {0, half},
                orders[] = {half, op_k(o) - half};
  const int first = view_acts_upper(triangle) == left, second = !first;
  blas_op halves[2] = {*o, *o};
  for (int i = 0; i < 2; i++) {
    const view diagonal = view_tile(*triangle, starts[i], orders[i], starts[i], orders[i]);
    halves[i].c = left ? view_tile(o->c, starts[i], orders[i], 0, op_n(o))
                       : view_tile(o->c, 0, op_m(o), starts[i], orders[i]);
    halves[i].a = left ? diagonal : halves[i].c;
    halves[i].b = left ? halves[i].c : diagonal;
  }
  const int row = left ? second : first, column = !row;
  blas_op update = halves[first];
  *(left ? &update.a : &update.b) =
      view_tile(*triangle, starts[row], orders[row], starts[column], orders[column]);
  update.c = halves[second].c;
  update.kind = OP_PRODUCT;
  update.alpha = -1;
  update.beta = o->alpha;
  halves[second].alpha = 1;
  dispatch_run(d, role, &halves[first]);
  dispatch_run(d, role, &update);
  dispatch_run(d, role, &halves[second]);
}

void dispatch_run(device *d, stream_role role, const blas_op *o) {
  if (d->status != GPU_OK)
    return;
  if (emulation_suits(d->emulator.wanted, o))
    emulation_run(d, role, o);
  else if (!uses_builtin(d, o))
    vendor_blas_run(d, role, o);
  else if (o->kind == OP_SOLVE && op_k(o) > SOLVE_ORDER)
    solve_by_halves(d, role, o);
  else
    builtin_run_blas(d, role, o);
}
