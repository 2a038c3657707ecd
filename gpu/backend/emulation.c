#include "gpu/backend/emulation.h"
#include "gpu/backend/vendor_blas.h"

/* Given too little workspace, cuBLAS allocates its own, outside any cap. So a product is cut into
 * blocks of these sizes, half as tall and wide if complex, for which its manual's bound is 428 MiB:
 * 128 MiB, and 1.25 times ten bytes for each number of the factors and 40 for each of the result's.
 */
enum { BLOCK_EDGE = 2048, BLOCK_DEPTH = 2048 };

bool emulation_is_possible(const device *d) {
  const vendor_blas *v = &d->vendor->blas;
  return d->has_blas && v->emulate && v->emulate(vendor_blas_library(), nullptr, false);
}

/* Makes the stream wait for whichever had the workspace last. */
static void *take_handle(device *d, stream_role role) {
  auto e = &d->emulator;
  void *handle = vendor_blas_prepare(d, &e->blas, role), *made;
  if (!handle)
    return nullptr;
  if (e->configured != e->wanted) {
    const bool is_set =
        d->vendor->blas.emulate(vendor_blas_library(), handle, e->wanted == EMULATION_ALWAYS);
    e->configured = is_set ? e->wanted : EMULATION_NEVER;
    device_check(d, is_set ? 0 : -1, "setting up emulation");
  }
  if (!e->last_use && DEVICE_CALL(d, event_create, &made, RUNTIME_EVENT_NO_TIMING))
    e->last_use = made;
  if (vendor_blas_equip(d, handle, role, e->workspace) && e->has_been_used)
    DEVICE_CALL(d, stream_wait, device_stream(d, role), e->last_use, 0);
  return d->status == GPU_OK ? handle : nullptr;
}

void emulation_run(device *d, stream_role role, const blas_op *o) {
  void *handle = take_handle(d, role);
  const int64_t m = op_m(o), n = op_n(o), k = op_k(o);
  const int64_t edge = BLOCK_EDGE / (precision_is_complex(o->precision) ? 2 : 1);
  for (int64_t j = 0; j < n; j += edge)
    for (int64_t i = 0; i < m; i += edge)
      for (int64_t l = 0; l < k && handle && d->status == GPU_OK; l += BLOCK_DEPTH) {
        const int64_t height = min64(edge, m - i), width = min64(edge, n - j),
                      depth = min64(BLOCK_DEPTH, k - l);
        blas_op block = *o;
        block.a = view_tile(o->a, i, height, l, depth);
        block.b = view_tile(o->b, l, depth, j, width);
        block.c = view_tile(o->c, i, height, j, width);
        block.beta = l ? 1 : o->beta;
        vendor_blas_run_with(d, handle, &block);
      }
  if (d->status == GPU_OK)
    d->emulator.has_been_used |=
        DEVICE_CALL(d, event_record, d->emulator.last_use, device_stream(d, role));
}
