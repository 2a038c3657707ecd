/* The doors to LAPACK on the GPU. */
#include "gpu/gpu.h"
#include "gpu/lapack/job.h"

typedef struct {
  const lapack_op *op;
  gpu_call *call;
} request;

static void run_leased(const lease *l, void *data) {
  const request *r = data;
  job_run(l->channels[0], r->op, r->call);
}

/* Columns may be padded on the device. Kernels take sides of up to 2^30. */
static bool is_within_limit(const lapack_operands *operands, int64_t most_elements) {
  for (const view *v = operands->all; v < operands->all + LAPACK_OPERANDS; v++)
    if ((double)(v->rows + 16) * (double)v->cols > (double)most_elements || v->rows > 1 << 30)
      return false;
  return true;
}

void gpu_solve(const lapack_op *op, gpu_call *call) {
  const int64_t most = op->routine->most_elements;
  call->status = GPU_TOO_LARGE;
  if (is_within_limit(&op->in, most) && is_within_limit(&op->out, most))
    lease_run(call, (lease_size){1, lapack_traffic(op), lapack_flops(op)}, run_leased,
              &(request){op, call});
}

static void load_solver(const lease *l, void *) {
  channel_next(l->channels[0], COMMAND_FACTOR, STREAM_COMPUTE)->factor = (factor_command){};
  channel_ask(l->channels[0]);
}

void gpu_look_for_solver(void) {
  lease_run(&(gpu_call){.threads = 1}, (lease_size){.most_devices = 1}, load_solver, nullptr);
}
