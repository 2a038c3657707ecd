/* cuSOLVER and rocSOLVER, which are loaded on first need. They give us three factorisations, and
 * cuSOLVER from CUDA 12.6.2 on also geev. */
#pragma once

#include "gpu/backend/device.h"

/* One matrix on the device, and where the rest of its results go. */
typedef struct {
  factorisation routine;
  precision precision;
  int m, n, lda, ldvr, uplo; /* uplo is the vendor's own value */
  void *a, *tau, *vr, *work;
  int64_t work_length; /* in elements */
  size_t host_bytes;
  int *ipiv, *info;
} factor_call;

/* The last two return the vendor's status. */
struct vendor_solver {
  const char *const *files;
  int out_of_memory;
  bool (*bind)(void *library);
  /* nullptr if it has no geev in any version. */
  bool (*has_geev)(void);
  /* Makes the device's `solver` ready for a factorisation on its first compute stream. */
  bool (*attach)(device *d);
  /* Sets `work_length`. */
  int (*query)(void *handle, factor_call *call);
  int (*factor)(device *d, const factor_call *call);
};

/* Loads the library that goes with the vendor's BLAS, once. Returns whether it is there. */
bool solver_load(const vendor *v);

/* Makes the solver ready. Returns the bytes that the device's workspace must have, or 0 on failure
 * or for an empty batch. */
int64_t solver_workspace(device *d, const factor_command *f);

/* Queues a factorisation of each member. */
void solver_run(device *d, const factor_command *f);

/* Records a status of the solver's. */
bool solver_check(device *d, int code, const char *what);
