/* The parts of NVIDIA's ABI that only cuda.c uses. */
#pragma once

#include <stddef.h>

enum { CUDA_HOST_MEMORY = 1, CUDA_DEVICE_MEMORY = 2 };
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
