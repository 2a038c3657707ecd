/* The parts of AMD's ABI that only hip.c uses. */
#pragma once

enum { HIP_HOST_TO_DEVICE = 1, HIP_DEVICE_TO_HOST = 2 };
enum { HIP_BLAS_NO_ATOMICS = 0, HIP_BLAS_DEFAULT_MATH = 0 };

/* Bytes: more than any hipDeviceProp_t, and its first fields, which could hold any text. */
enum { HIP_PROPERTIES_ROOM = 4096, HIP_NAME_AND_UUID = 256 + 16 };
