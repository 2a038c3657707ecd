/* Timing an op of some shape on scratch data. This is the only place where the clock informs the
 * model, and each shape is timed once on a machine. */
#pragma once

#include "fallback/provider/provider.h"

/* An op with the routine and flags of `like`, these dimensions, and no data. */
blas_op microbench_resized(const blas_op *like, int64_t m, int64_t n, int64_t k, int64_t batch);

blas_op microbench_gemm(precision p, int64_t m, int64_t n, int64_t k, double beta);

/* For how long a short trial is repeated. */
double microbench_least_seconds(bool on_cpu, const blas_op *o, int threads);

/* Seconds on the provider or on the GPU, or 0 on failure. A third of the runs are faster: the best
 * one flatters threaded code, and the median would remember a busy machine. */
double microbench_run(const provider *p, bool on_cpu, blas_op o, int threads);
