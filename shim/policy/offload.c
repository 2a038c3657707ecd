#include "shim/policy/offload.h"
#include "fallback/cpu/openblas_threads.h"
#include "shim/policy/calibration.h"

typedef struct {
  const void *op;
  gpu_call *call;
  plan_progress *progress;
} request;

static void run_blas(void *argument) {
  const request *r = argument;
  gpu_run(r->op, r->call, r->progress);
}

static void run_level2(void *argument) {
  const request *r = argument;
  gpu_run_level2(r->op, r->call);
}

static void run_lapack(void *argument) {
  const request *r = argument;
  gpu_solve(r->op, r->call);
}

void offload_blas(const provider *p, const blas_op *o, gpu_call *call, plan_progress *progress) {
  call->emulation = calibration_emulation(o->precision);
  borrow_run(p, call->threads, op_bytes_read(o) + op_bytes_written(o), run_blas,
             &(request){o, call, progress});
}

void offload_level2(const provider *p, const level2_op *o, gpu_call *call) {
  const bool uploads = call->starts_keeping || !call->needs_resident;
  borrow_run(p, call->threads, uploads ? view_bytes(&o->a, 1) : 0, run_level2,
             &(request){o, call, nullptr});
}

void offload_lapack(const provider *p, const lapack_op *op, gpu_call *call) {
  call->emulation = calibration_emulation(op->precision);
  borrow_run(p, call->threads, lapack_traffic(op), run_lapack, &(request){op, call, nullptr});
}
