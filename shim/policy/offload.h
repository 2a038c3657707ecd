/* Running work on the GPU for a provider's caller, with the provider's threads to copy if they are
 * spinning. */
#pragma once

#include "fallback/provider/provider.h"
#include "gpu/gpu.h"

void offload_blas(const provider *p, const blas_op *o, gpu_call *call, plan_progress *progress);
void offload_level2(const provider *p, const level2_op *o, gpu_call *call);
void offload_lapack(const provider *p, const lapack_op *op, gpu_call *call);
