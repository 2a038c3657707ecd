/* Finding a vendor's libraries and devices, and saying what was found or what is wrong. */
#pragma once

#include "gpu/backend/device.h"
#include "gpu/gpu.h"

typedef struct {
  const vendor *vendor;
  void *runtime;
  bool has_blas, may_use_builtin;
  int ordinals[GPU_MOST_DEVICES], count;
  int neighbours; /* ranks, and repeats in the list, that share one device */
} discovery;

bool discovery_run(discovery *found, const gpu_settings *settings);

/* Opens one of the devices found, ready to compute. */
bool discovery_open(const discovery *found, int index, device *d);

/* Adds to what gpu_problem returns. */
__attribute__((format(printf, 1, 2))) void discovery_add_problem(const char *format, ...);
