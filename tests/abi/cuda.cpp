#include "gpu/backend/cuda.h"
#include "gpu/backend/vendor.h"
#include "tests/abi/agree.hpp"

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

#define X(field, cuda, hip, parameters) AGREE(cuda, parameters)
RUNTIME_CALLS(X)
AGREE(cuDevicePrimaryCtxRetain, (void **, int))
AGREE(cuCtxSetCurrent, (void *))
AGREE(cuMemcpy2DAsync_v2, (void *, void *))

#define ROUTINES(P)                                                                                \
  AGREE(cublas##P##gemm_v2, GEMM_PARAMETERS)                                                       \
  AGREE(cublas##P##gemmStridedBatched, GEMM_BATCH_PARAMETERS)                                      \
  AGREE(cublas##P##symm_v2, SYMM_PARAMETERS)                                                       \
  AGREE(cublas##P##trmm_v2, TRMM_PARAMETERS)                                                       \
  AGREE(cublas##P##trsm_v2, TRSM_PARAMETERS)                                                       \
  AGREE(cusolverDn##P##getrf_bufferSize, CUSOLVER_QUERY_PARAMETERS)                                \
  AGREE(cusolverDn##P##potrf_bufferSize, CUSOLVER_QUERY_PARAMETERS)                                \
  AGREE(cusolverDn##P##geqrf_bufferSize, CUSOLVER_QUERY_PARAMETERS)                                \
  AGREE(cusolverDn##P##getrf, CUSOLVER_GETRF_PARAMETERS)                                           \
  AGREE(cusolverDn##P##potrf, CUSOLVER_POTRF_PARAMETERS)                                           \
  AGREE(cusolverDn##P##geqrf, CUSOLVER_GEQRF_PARAMETERS)
ROUTINES(S)
ROUTINES(D)
ROUTINES(C)
ROUTINES(Z)
AGREE(cublasZhemm_v2, SYMM_PARAMETERS)
AGREE(cublasSetWorkspace_v2, (void *, void *, size_t))
AGREE(cusolverDnCreateParams, (void **))
AGREE(cusolverDnXgeev_bufferSize, CUSOLVER_GEEV_QUERY_PARAMETERS)
AGREE(cusolverDnXgeev, CUSOLVER_GEEV_PARAMETERS)

static_assert(sizeof(cuda_copy_2d) == sizeof(CUDA_MEMCPY2D));
EQUAL(offsetof(cuda_copy_2d, from.type), offsetof(CUDA_MEMCPY2D, srcMemoryType))
EQUAL(offsetof(cuda_copy_2d, from.host), offsetof(CUDA_MEMCPY2D, srcHost))
EQUAL(offsetof(cuda_copy_2d, to.device), offsetof(CUDA_MEMCPY2D, dstDevice))
EQUAL(offsetof(cuda_copy_2d, to.pitch), offsetof(CUDA_MEMCPY2D, dstPitch))
EQUAL(offsetof(cuda_copy_2d, height), offsetof(CUDA_MEMCPY2D, Height))

EQUAL(RUNTIME_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY)
EQUAL(RUNTIME_NO_DEVICE, CUDA_ERROR_NO_DEVICE)
EQUAL(RUNTIME_NOT_READY, CUDA_ERROR_NOT_READY)
EQUAL(RUNTIME_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING)
EQUAL(RUNTIME_EVENT_NO_TIMING, CU_EVENT_DISABLE_TIMING)
EQUAL(RUNTIME_PIN_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE)
EQUAL(CUDA_INTEGRATED, CU_DEVICE_ATTRIBUTE_INTEGRATED)
EQUAL(CUDA_COMPUTE_MODE, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
EQUAL(CUDA_EXCLUSIVE_PROCESS, CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
EQUAL(CUDA_HOST_MEMORY, CU_MEMORYTYPE_HOST)
EQUAL(CUDA_DEVICE_MEMORY, CU_MEMORYTYPE_DEVICE)
EQUAL(CUDA_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
EQUAL(CUDA_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
EQUAL(CUDA_REAL_32, CUDA_R_32F)
EQUAL(CUDA_REAL_64, CUDA_R_64F)
EQUAL(CUDA_COMPLEX_32, CUDA_C_32F)
EQUAL(CUDA_COMPLEX_64, CUDA_C_64F)
EQUAL(CUDA_NO_VECTORS, CUSOLVER_EIG_MODE_NOVECTOR)
EQUAL(CUDA_VECTORS, CUSOLVER_EIG_MODE_VECTOR)
#if CUBLAS_VERSION >= 130100
AGREE(cublasSetFixedPointEmulationMantissaControl, (void *, int))
AGREE(cublasSetFixedPointEmulationMaxMantissaBitCount, (void *, int))
AGREE(cublasSetFixedPointEmulationMantissaBitOffset, (void *, int))
AGREE(cublasSetEmulationSpecialValuesSupport, (void *, int))
EQUAL(CUDA_BLAS_EMULATED, CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH)
EQUAL(CUDA_PERFORMANT, CUBLAS_EMULATION_STRATEGY_PERFORMANT)
EQUAL(CUDA_EAGER, CUBLAS_EMULATION_STRATEGY_EAGER)
EQUAL(CUDA_PERFORMANT, CUDA_EMULATION_STRATEGY_PERFORMANT)
EQUAL(CUDA_EAGER, CUDA_EMULATION_STRATEGY_EAGER)
EQUAL(CUDA_DYNAMIC_MANTISSA, CUDA_EMULATION_MANTISSA_CONTROL_DYNAMIC)
EQUAL(CUDA_SPECIAL_VALUES, CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_DEFAULT)
EQUAL(CUDA_SOLVER_DEFAULT, CUSOLVER_DEFAULT_MATH)
#endif
#if CUSOLVER_VERSION >= 12402
EQUAL(CUDA_SOLVER_EMULATED, CUSOLVER_FP64_EMULATED_FIXEDPOINT_MATH)
#endif
EQUAL(CUDA_BLAS_DEFAULT, CUBLAS_DEFAULT_MATH)
EQUAL(CUDA_SOLVER_NO_MEMORY, CUSOLVER_STATUS_ALLOC_FAILED)
