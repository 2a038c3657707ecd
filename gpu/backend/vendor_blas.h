/* Steps of a plan, on cuBLAS or rocBLAS. */
#pragma once

#include "gpu/backend/device.h"

/* Loads, once, the library that goes with that runtime. Returns nullptr, or the file or symbol that
 * is missing. */
const char *vendor_blas_load(const vendor *v, void *runtime);

void *vendor_blas_library(void);

/* Whether the loaded library is safe to use on the device. */
bool vendor_blas_suits(const card *c);

/* The handle of a compute stream, or nullptr after a failure. */
void *vendor_blas_handle(device *d, stream_role role);

/* Queues a step whose views are in device memory. A shaped c is computed as if it were full. */
void vendor_blas_run(device *d, stream_role role, const blas_op *o);
