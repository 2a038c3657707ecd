/* The parts of AMD's ABI that only hip.c and rocsolver.c use. */
#pragma once

enum { HIP_HOST_TO_DEVICE = 1, HIP_DEVICE_TO_HOST = 2 };
enum { HIP_INTEGRATED = 16 };
enum { HIP_TRANS_N = 111, HIP_TRANS_T = 112, HIP_TRANS_C = 113 };
enum {
  HIP_UPPER = 121,
  HIP_LOWER = 122,
  HIP_NON_UNIT = 131,
  HIP_UNIT = 132,
  HIP_LEFT = 141,
  HIP_RIGHT = 142
};
enum { HIP_BLAS_NO_ATOMICS = 0, HIP_BLAS_DEFAULT_MATH = 0 };

/* Bytes: more than any hipDeviceProp_t, and its first fields, which could hold any text. */
enum { HIP_PROPERTIES_ROOM = 4096, HIP_NAME_AND_UUID = 256 + 16 };

/* rocBLAS's statuses. A routine returns one of the last two while only its workspace is being asked
 * for. */
enum { HIP_NO_MEMORY = 5, HIP_SIZE_INCREASED = 9, HIP_SIZE_UNCHANGED = 10 };

/* rocSOLVER's routines, in any precision. */
#define ROCSOLVER_GETRF_PARAMETERS (void *, int, int, void *, int, int *, int *)
#define ROCSOLVER_POTRF_PARAMETERS (void *, int, int, void *, int, int *)
#define ROCSOLVER_GEQRF_PARAMETERS (void *, int, int, void *, int, void *)
