/* Loading and launching the built-in kernels. */
#pragma once

#include "gpu/backend/device.h"

/* kernels.cmake writes the table, which ends in nulls. */
typedef struct {
  const char *architecture, *module;
  const void *code;
} kernel_image;
extern const kernel_image kernel_images[];

/* Whether this build has kernels for the device. */
bool builtin_suits(const card *c);

/* How many of a kernel's first operands must hold its own precision. */
int builtin_typed_operands(kernel_id kernel);

/* Loads a kernel's module, once. The first time on a machine, NVIDIA's driver compiles it. */
void *builtin_load(device *d, kernel_id kernel, precision p);

/* Queues a product, or a solve of order at most SOLVE_ORDER. A shaped c is computed as if full. */
void builtin_run_blas(device *d, stream_role role, const blas_op *o);
void builtin_run_kernel(device *d, stream_role role, const kernel_command *k);
