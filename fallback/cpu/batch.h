/* Work that the shim itself gives to the CPU: routines that the provider lacks, batches, sizes past
 * its integers, and what a GPU left undone. */
#pragma once

#include "core/ops/plan.h"
#include "fallback/cpu/call_blas.h"

/* Set while this thread is inside a provider or the GPU for us. A call that then re-enters, as from
 * Netlib's cblas_dgemm to dgemm_, is forwarded and not counted. */
extern thread_local bool cpu_is_inside;

/* The number of threads over which cpu_run would spread the members of this op. */
int cpu_spreading(const blas_op *o, int threads);

/* Runs independent ops, in any order. */
void cpu_run(const provider *p, const blas_op *ops, int64_t count, int threads);

/* Does exactly the outputs that the GPU did not commit. */
void cpu_finish(const provider *p, const plan_progress *done);
