/* The parts of NVIDIA's ABI that only cuda.c and cusolver.c use. */
#pragma once

#include <stddef.h>

enum { CUDA_HOST_MEMORY = 1, CUDA_DEVICE_MEMORY = 2 };
enum { CUDA_CAPABILITY_MAJOR = 75, CUDA_CAPABILITY_MINOR = 76 };
enum { CUDA_COMPUTE_MODE = 20, CUDA_EXCLUSIVE_PROCESS = 3 };
enum { CUDA_BLAS_DEFAULT = 0, CUDA_SOLVER_NO_MEMORY = 2 };

/* cuSOLVER's routines, in any precision. The queries of getrf and geqrf have the same parameters,
 * and so does potrf's, with uplo in place of m. */
#define CUSOLVER_QUERY_PARAMETERS (void *, int, int, void *, int, int *)
#define CUSOLVER_GETRF_PARAMETERS (void *, int, int, void *, int, void *, int *, int *)
#define CUSOLVER_POTRF_PARAMETERS (void *, int, int, void *, int, void *, int, int *)
#define CUSOLVER_GEQRF_PARAMETERS (void *, int, int, void *, int, void *, void *, int, int *)

typedef struct {
  size_t x, y;
  int type;
  void *host, *device, *array;
  size_t pitch;
} cuda_copy_side;

/* CUDA_MEMCPY2D */
typedef struct {
  cuda_copy_side from, to;
  size_t width, height;
} cuda_copy_2d;
