/* Timing an op of some shape on scratch data. This is the only place where the clock informs the
 * model, and each shape is timed once on a machine. */
#pragma once

#include "fallback/provider.h"

/* An op with the routine and options of `like`, these dimensions, and no data. */
op trial_resized(const op *like, int64_t m, int64_t n, int64_t k, int64_t batch);

op trial_gemm(precision p, int64_t m, int64_t n, int64_t k, double beta);

/* For how long a short trial is repeated. */
double trial_least_seconds(bool on_cpu, const op *o, int threads);

/* The best of a few runs, in seconds: on the provider, or on the GPU if that is NULL.
 * 0 on failure. */
double trial_run(const provider *p, op o, int threads);
