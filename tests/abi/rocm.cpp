#include "gpu/backend/hip.h"
#include "gpu/backend/vendor.h"
#include "tests/abi/agree.hpp"

// NOLINTNEXTLINE(*-reserved-identifier)
#define __HIP_PLATFORM_AMD__
#define ROCBLAS_NO_DEPRECATED_WARNINGS // rocblas_set_atomics_mode is needed until ROCm 7
#include <rocblas/rocblas.h>
#include <rocsolver/rocsolver.h>

#define ROUTINES(p)                                                                                \
  AGREE(rocblas_##p##gemm, GEMM_PARAMETERS)                                                        \
  AGREE(rocblas_##p##gemm_strided_batched, GEMM_BATCH_PARAMETERS)                                  \
  AGREE(rocblas_##p##symm, SYMM_PARAMETERS)                                                        \
  AGREE(rocblas_##p##trmm, TRMM_PARAMETERS)                                                        \
  AGREE(rocblas_##p##trsm, TRSM_PARAMETERS)                                                        \
  AGREE(rocsolver_##p##getrf, ROCSOLVER_GETRF_PARAMETERS)                                          \
  AGREE(rocsolver_##p##potrf, ROCSOLVER_POTRF_PARAMETERS)                                          \
  AGREE(rocsolver_##p##geqrf, ROCSOLVER_GEQRF_PARAMETERS)
ROUTINES(s)
ROUTINES(d)
ROUTINES(c)
ROUTINES(z)
AGREE(rocblas_chemm, SYMM_PARAMETERS)
AGREE(rocblas_zhemm, SYMM_PARAMETERS)
AGREE(rocblas_create_handle, (void **))
AGREE(rocblas_set_stream, (void *, void *))
AGREE(rocblas_set_workspace, (void *, void *, size_t))
AGREE(rocblas_set_atomics_mode, (void *, int))
AGREE(rocblas_set_math_mode, (void *, int))
AGREE(rocblas_start_device_memory_size_query, (void *))
AGREE(rocblas_stop_device_memory_size_query, (void *, size_t *))

EQUAL(HIP_TRANS_N, rocblas_operation_none)
EQUAL(HIP_TRANS_T, rocblas_operation_transpose)
EQUAL(HIP_TRANS_C, rocblas_operation_conjugate_transpose)
EQUAL(HIP_UPPER, rocblas_fill_upper)
EQUAL(HIP_LOWER, rocblas_fill_lower)
EQUAL(HIP_NON_UNIT, rocblas_diagonal_non_unit)
EQUAL(HIP_UNIT, rocblas_diagonal_unit)
EQUAL(HIP_LEFT, rocblas_side_left)
EQUAL(HIP_RIGHT, rocblas_side_right)
EQUAL(HIP_BLAS_NO_ATOMICS, rocblas_atomics_not_allowed)
EQUAL(HIP_BLAS_DEFAULT_MATH, rocblas_default_math)
EQUAL(HIP_NO_MEMORY, rocblas_status_memory_error)
EQUAL(HIP_SIZE_INCREASED, rocblas_status_size_increased)
EQUAL(HIP_SIZE_UNCHANGED, rocblas_status_size_unchanged)
