/* The parts of AMD's ABI that only hip.c and rocsolver.c use. */
#pragma once

enum { HIP_HOST_TO_DEVICE = 1, HIP_DEVICE_TO_HOST = 2 };
enum { HIP_BLAS_NO_ATOMICS = 0, HIP_BLAS_DEFAULT_MATH = 0 };

/* Bytes: more than any hipDeviceProp_t, and its first fields, which could hold any text. */
enum { HIP_PROPERTIES_ROOM = 4096, HIP_NAME_AND_UUID = 256 + 16 };

enum { HIP_SOLVER_NO_MEMORY = 5 };

/* rocSOLVER's routines, in any precision. */
#define ROCSOLVER_GETRF_PARAMETERS (void *, int, int, void *, int, int *, int *)
#define ROCSOLVER_POTRF_PARAMETERS (void *, int, int, void *, int, int *)
#define ROCSOLVER_GEQRF_PARAMETERS (void *, int, int, void *, int, void *)
