/* The vendors' libraries, newest first. The server loads them. A client only looks at which folders
 * hold them, to tell the server. ROCm before 6 has other sonames, and is not loaded: its
 * rocblas_?trmm takes other arguments under the same name. */
#pragma once

#define CUDA_RUNTIME_FILES "libcuda.so.1"
#define CUDA_BLAS_FILES "libcublas.so.13", "libcublas.so.12"
#define CUDA_SOLVER_FILES "libcusolver.so.12", "libcusolver.so.11"
#define HIP_RUNTIME_FILES "libamdhip64.so.7", "libamdhip64.so.6"
#define HIP_BLAS_FILES "librocblas.so.5", "librocblas.so.4"
#define HIP_SOLVER_FILES "librocsolver.so.0", "librocsolver.so.1"

#define VENDOR_FILES                                                                               \
  CUDA_RUNTIME_FILES, CUDA_BLAS_FILES, CUDA_SOLVER_FILES, HIP_RUNTIME_FILES, HIP_BLAS_FILES,       \
      HIP_SOLVER_FILES
