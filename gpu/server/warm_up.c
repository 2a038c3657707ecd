#include "gpu/server/warm_up.h"
#include "gpu/backend/builtin_kernels.h"
#include "gpu/backend/dispatch.h"
#include "gpu/backend/vendor_solver.h"

enum { ORDER = 1024, MATRIX_BYTES = ORDER * ORDER * sizeof(double) };

static view matrix(const buffer *memory, int which, int64_t rows, int64_t cols) {
  view v = view_of(memory->base + (int64_t)which * MATRIX_BYTES, rows, cols, rows, TYPE_D);
  v.stride = rows * cols;
  return v;
}

/* The vendors load each kernel at its first use, and choose among many by shape. */
static void run_products(device *d, const buffer *memory) {
  for (int64_t n = ORDER, turn = 0; n; n /= 2)
    for (int trans = 0; trans < 3; trans++) {
      blas_op o = {OP_PRODUCT,
                   PRECISION_D,
                   1,
                   trans,
                   matrix(memory, 0, n, n),
                   matrix(memory, 0, n, n),
                   matrix(memory, 1, n, n),
                   n > ORDER / 4 ? 1 : ORDER / n};
      o.a.trans = trans == 1;
      o.b.trans = trans == 2;
      dispatch_run(d, (stream_role)(turn++ % COMPUTE_STREAMS), &o);
    }
  view triangle = matrix(memory, 0, ORDER, ORDER);
  const view x = matrix(memory, 1, ORDER, ORDER);
  triangle.shape = SHAPE_TRIANGULAR;
  dispatch_run(d, STREAM_COMPUTE, &(blas_op){OP_SOLVE, PRECISION_D, 1, 1, triangle, x, x, 1});
}

static void load_kernels(device *d, const buffer *) {
  builtin_load(d, KERNEL_MAP, PRECISION_Z);
  builtin_load(d, KERNEL_GEMV, PRECISION_D);
  builtin_load(d, KERNEL_SECULAR, PRECISION_D);
  builtin_load(d, KERNEL_PRODUCT, PRECISION_D);
}

static void run_factorisations(device *d, const buffer *memory) {
  for (factorisation routine = 0; routine < FACTOR_GEEV; routine++) {
    factor_command f = {routine,
                        PRECISION_D,
                        1,
                        matrix(memory, 0, ORDER, ORDER),
                        matrix(memory, 1, ORDER, 1),
                        matrix(memory, 1, 1, 1),
                        .vectors = {}};
    d->workspace = (buffer){memory->base + 2L * MATRIX_BYTES, memory->bytes - 2L * MATRIX_BYTES};
    if (solver_workspace(d, &f) <= d->workspace.bytes && d->status == GPU_OK)
      solver_run(d, &f);
    d->workspace = (buffer){};
  }
}

void warm_up_step(shared_card *c, const gpu_settings *settings) {
  static void (*const steps[])(device *, const buffer *) = {run_products, load_kernels,
                                                            run_factorisations};
  static int done;
  char problem[PROTOCOL_TEXT] = "";
  const bool has_spare = resources_has_spare();
  device *d = has_spare && done == COUNT_OF(steps) ? nullptr : resources_take_device(c);
  if (!d)
    return;
  buffer memory = {.bytes = 4L * MATRIX_BYTES};
  if (!has_spare)
    resources_pin_spare(d);
  if (done < COUNT_OF(steps) && (has_spare || !resources_has_spare())) {
    if (discovery_choose_engines(d, settings, problem) &&
        resources_budget(c, d, 0, 1) > 16 * memory.bytes &&
        DEVICE_CALL(d, allocate, &memory.base, (size_t)memory.bytes) &&
        DEVICE_CALL(d, clear, memory.base, 0, (size_t)memory.bytes,
                    device_stream(d, STREAM_COMPUTE)))
      steps[done](d, &memory);
    done++;
    device_free(d, &memory);
  }
  resources_return_device(c, d);
}
