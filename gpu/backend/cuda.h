/* The parts of NVIDIA's ABI that only cuda.c and cusolver.c use. */
#pragma once

#include <stddef.h>

enum { CUDA_HOST_MEMORY = 1, CUDA_DEVICE_MEMORY = 2 };
enum { CUDA_CAPABILITY_MAJOR = 75, CUDA_CAPABILITY_MINOR = 76 };
enum { CUDA_INTEGRATED = 18, CUDA_COMPUTE_MODE = 20, CUDA_EXCLUSIVE_PROCESS = 3 };
enum { CUDA_BLAS_DEFAULT = 0, CUDA_SOLVER_NO_MEMORY = 2 };

/* Emulation of doubles: the math modes, and then the options, which both libraries share. */
enum { CUDA_BLAS_EMULATED = 8, CUDA_SOLVER_DEFAULT = 1, CUDA_SOLVER_EMULATED = 4 };
enum {
  CUDA_PERFORMANT = 1,
  CUDA_EAGER = 2,
  CUDA_DYNAMIC_MANTISSA = 0,
  CUDA_SPECIAL_VALUES = 0xffff
};

/* Sets a handle of the library whose names have that prefix to emulate in that math mode. With no
 * handle, says whether the library can. */
bool cuda_emulate(void *library, const char *prefix, void *handle, int mode, bool always);

/* cuSOLVER's routines, in any precision. The queries of getrf and geqrf have the same parameters,
 * and so does potrf's, with uplo in place of m. */
#define CUSOLVER_QUERY_PARAMETERS (void *, int, int, void *, int, int *)
#define CUSOLVER_GETRF_PARAMETERS (void *, int, int, void *, int, void *, int *, int *)
#define CUSOLVER_POTRF_PARAMETERS (void *, int, int, void *, int, void *, int, int *)
#define CUSOLVER_GEQRF_PARAMETERS (void *, int, int, void *, int, void *, void *, int, int *)

/* geev has one name for all precisions, and is told each operand's type. */
enum { CUDA_REAL_32 = 0, CUDA_REAL_64 = 1, CUDA_COMPLEX_32 = 4, CUDA_COMPLEX_64 = 5 };
enum { CUDA_NO_VECTORS = 0, CUDA_VECTORS = 1 };
#define CUSOLVER_GEEV_OPERANDS                                                                     \
  void *, void *, int, int, int64_t, int, void *, int64_t, int, void *, int, void *, int64_t, int, \
      void *, int64_t, int
#define CUSOLVER_GEEV_QUERY_PARAMETERS (CUSOLVER_GEEV_OPERANDS, size_t *, size_t *)
#define CUSOLVER_GEEV_PARAMETERS (CUSOLVER_GEEV_OPERANDS, void *, size_t, void *, size_t, int *)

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
