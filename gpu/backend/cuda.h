/* The parts of NVIDIA's ABI that only cuda.c and cuda_solver.c use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the environment makes cuBLAS's default mode compute in fewer bits. */
bool cuda_precision_is_overridden(void);

enum { CUDA_HOST_MEMORY = 1, CUDA_DEVICE_MEMORY = 2 };
enum { CUDA_CAPABILITY_MAJOR = 75, CUDA_CAPABILITY_MINOR = 76 };
enum { CUDA_REAL_32 = 0, CUDA_REAL_64 = 1, CUDA_COMPLEX_32 = 4, CUDA_COMPLEX_64 = 5 };
enum { CUDA_BLAS_DEFAULT = 0, CUDA_BLAS_PEDANTIC = 2 };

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
