/* Steps of a plan, on cuBLAS or rocBLAS. */
#pragma once

#include "gpu/backend/device.h"

/* Loads, once, the library that goes with that runtime. Returns nullptr, or the file or symbol that
 * is missing. */
const char *vendor_blas_load(const vendor *v, void *runtime);

void *vendor_blas_library(void);

/* How many newer sonames would not have run here. The solver must pass over as many. */
int vendor_blas_passed_over(void);

/* Whether the loaded library is safe to use on the device. */
bool vendor_blas_suits(const card *c);

/* The handle of a compute stream, or nullptr after a failure. */
void *vendor_blas_handle(device *d, stream_role role);

/* The same for a handle of some other use. */
void *vendor_blas_prepare(device *d, blas_context *context, stream_role role);
/* Gives such a handle a stream, and memory to use in place of any that it would take for itself. */
bool vendor_blas_equip(device *d, void *handle, stream_role role, buffer workspace);

/* Queues a step whose views are in device memory. A shaped c is computed as if it were full. */
void vendor_blas_run(device *d, stream_role role, const blas_op *o);
void vendor_blas_run_with(device *d, void *handle, const blas_op *o);
