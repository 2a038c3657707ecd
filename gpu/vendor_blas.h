/* Steps of a plan, on cuBLAS or rocBLAS. */
#pragma once

#include "gpu/device.h"

/* Loads the library. Returns NULL, or the file or symbol that is missing. */
const char *vendor_blas_load(const vendor *v);

/* Gives an entered device its handle. */
bool vendor_blas_attach(device *d);

/* Queues a step whose views are in device memory. A shaped c is computed as if it were full. */
void vendor_blas_run(device *d, const op *o);
