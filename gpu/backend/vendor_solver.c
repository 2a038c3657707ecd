#include "gpu/backend/vendor_solver.h"
#include "gpu/backend/builtin_kernels.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_blas.h"

/* A solver also fails on input that it does not support, which says nothing against the device. */
bool solver_check(device *d, int code, const char *what) {
  const gpu_status failure =
      code == d->vendor->solver->out_of_memory ? GPU_NO_MEMORY : GPU_UNSUITED;
  return device_fail(d, code ? failure : GPU_OK, code, what);
}

bool solver_load(const vendor *v) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool is_tried, is_loaded;
  pthread_mutex_lock(&lock);
  void *library =
      is_tried ? nullptr
               : loader_open(v->solver->files + vendor_blas_passed_over(), vendor_blas_library());
  const bool result = is_loaded |= library && v->solver->bind(library);
  is_tried = true;
  pthread_mutex_unlock(&lock);
  return result;
}

static bool prepare(device *d) {
  const vendor_solver *v = d->vendor->solver;
  if (!d->has_blas || !solver_load(d->vendor))
    return device_fail(d, GPU_NO_SOLVER, 0,
                       d->has_blas ? v->files[vendor_blas_passed_over()] : nullptr);
  return device_stream(d, STREAM_COMPUTE) && v->attach(d);
}

static const char *const names[FACTORISATIONS] = {"getrf", "potrf", "geqrf", "geev"};

/* The workspace begins with each member's info and pivots. The solver reads its pivots back as
 * addresses, so they are made where no client can change them, and copied out afterwards. */
static int64_t integers_in_member(const factor_command *f) {
  return 1 + min64(f->a.rows, f->a.cols);
}

static int64_t integer_bytes(const factor_command *f) {
  return round_up(integers_in_member(f) * f->batch * (int64_t)sizeof(int), 256);
}

static factor_call first_call(device *d, const factor_command *f) {
  const vendor_solver *v = d->vendor->solver;
  factor_call call = {
      .routine = f->routine,
      .precision = f->precision,
      .m = (int)f->a.rows,
      .n = (int)f->a.cols,
      .lda = (int)f->a.ld,
      .ldvr = f->routine == FACTOR_GEEV && !view_is_empty(&f->vectors) ? (int)f->vectors.ld : 0,
      .tau = f->tau.data,
      .vr = f->vectors.data,
      .uplo = f->a.upper ? d->vendor->blas.upper : d->vendor->blas.lower,
      .a = f->a.data};
  if (solver_check(d, v->query(d->solver.handle, &call), names[f->routine]))
    solver_check(d, call.work_length < 0 ? -1 : 0, "the workspace's length");
  return call;
}

int64_t solver_workspace(device *d, const factor_command *f) {
  const vendor_solver *v = d->vendor->solver;
  if (!prepare(d) ||
      !device_fail(
          d, f->routine != FACTOR_GEEV || (v->has_geev && v->has_geev()) ? GPU_OK : GPU_NO_SOLVER,
          0, "the solver's geev") ||
      !f->batch)
    return 0;
  const int64_t bytes = integer_bytes(f) + first_call(d, f).work_length * f->a.size;
  return d->status == GPU_OK ? bytes : 0;
}

void solver_run(device *d, const factor_command *f) {
  const int64_t count = integers_in_member(f);
  factor_call call = first_call(d, f);
  view integers = view_of(d->workspace.base, count, 1, count, TYPE_INT32);
  integers.stride = count;
  call.work = d->workspace.base + integer_bytes(f);
  if (d->status == GPU_OK)
    DEVICE_CALL(d, clear, integers.data, 0, (size_t)integer_bytes(f),
                device_stream(d, STREAM_COMPUTE));
  for (int64_t member = 0; member < f->batch && d->status == GPU_OK; member++) {
    call.a = view_matrix(&f->a, member);
    call.tau = f->routine == FACTOR_GEQRF || f->routine == FACTOR_GEEV
                   ? view_matrix(&f->tau, member)
                   : nullptr;
    call.vr = call.ldvr ? view_matrix(&f->vectors, member) : nullptr;
    call.info = (int *)view_matrix(&integers, member);
    call.ipiv = call.info + 1;
    solver_check(d, d->vendor->solver->factor(d, &call), names[f->routine]);
  }
  builtin_run_kernel(d, STREAM_COMPUTE,
                     &(kernel_command){.kernel = KERNEL_MAP,
                                       .precision = PRECISION_Z,
                                       .blocks = (int32_t)ceil_div(f->integers.rows, MAP_TILE),
                                       .lanes = 1,
                                       .mode = MAP_COPY,
                                       .batch = f->batch,
                                       .alpha = 1,
                                       .operands = {integers, {}, f->integers}});
}
