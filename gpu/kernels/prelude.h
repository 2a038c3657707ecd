/* The little of HIP that the kernels use, so that they build with clang alone: for AMD, for NVIDIA,
 * and as C for the tests, which define KERNEL, SHARED, THREAD, BLOCK and BARRIER themselves.
 * PRECISION is 0 to 3 for s, d, c and z, and a module defines THREADS before it includes this. */
#pragma once

#include "gpu/queue/kernel_interface.h"

#define ROLLED _Pragma("GCC unroll 1")

#ifndef KERNEL
#define KERNEL(name) extern "C" __attribute__((global, launch_bounds(THREADS))) void name
#define SHARED __attribute__((shared))
#define INLINE static inline __attribute__((device, always_inline))
#define UNROLL _Pragma("unroll")
#define MARK(name) MARKED(name)
#define MARKED(name) __attribute__((device)) char module_##name
MARK(MODULE); /* says which build a module is */
#else
#define INLINE static inline
#define UNROLL
#endif

#if defined(__AMDGCN__)
#undef KERNEL
#define KERNEL(name)                                                                               \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(THREADS, THREADS))) void name
#define THREAD ((int)__builtin_amdgcn_workitem_id_x())
#define BLOCK ((int)__builtin_amdgcn_workgroup_id_x())
#define BARRIER()                                                                                  \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(),            \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#elif defined(__NVPTX__)
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define BARRIER() __syncthreads()
#endif

/* The builds for these two architectures run only on cards with fast FP64 matrix instructions. */
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 900 || (__CUDA_ARCH__ == 800 && PRECISION % 2))
#define MATRIX_CORES 1
#else
#define MATRIX_CORES 0
#endif

#if PRECISION % 2
typedef double stored;
#else
typedef float stored;
#endif

/* Those instructions also serve single precision, faster than its own arithmetic
 * and more exactly. */
#if MATRIX_CORES
typedef double real;
#else
typedef stored real;
#endif

static constexpr int PARTS = PRECISION / 2 + 1;
static constexpr int IM = PARTS - 1;

typedef struct __attribute__((aligned(PARTS * sizeof(stored)))) {
  stored part[PARTS];
} element;

typedef struct {
  real re, im;
} number;

INLINE number number_make(real re, real im) {
  number x = {re, PARTS == 2 ? im : 0};
  return x;
}

INLINE number number_of(element e) { return number_make(e.part[0], e.part[IM]); }

INLINE element element_of(number x) {
  element e;
  e.part[IM] = (stored)x.im;
  e.part[0] = (stored)x.re;
  return e;
}

/* sum + x y */
INLINE number multiply_add(number x, number y, number sum) {
  if (PARTS == 1)
    return number_make(sum.re + x.re * y.re, 0);
  return number_make(sum.re + x.re * y.re - x.im * y.im, sum.im + x.re * y.im + x.im * y.re);
}

/* A scale of 1 must not turn (Inf, 0) into (Inf, NaN). */
INLINE number scaled(const double scale[2], number x) {
  if (PARTS == 1 || scale[1] == 0)
    return number_make((real)scale[0] * x.re, (real)scale[0] * x.im);
  return multiply_add(number_make((real)scale[0], (real)scale[1]), x, number_make(0, 0));
}

INLINE element *element_at(const kernel_matrix *x, int member, int i, int l) {
  return (element *)x->data + member * x->stride + i * x->row_step + l * x->column_step;
}

INLINE int is_stored(const kernel_matrix *x, int i, int l) { return i == l || x->upper == (l > i); }

/* Element (i, l) of the matrix that x stands for, before any conjugation. */
INLINE element element_read(const kernel_matrix *x, int member, int i, int l) {
  const int mirrored = x->shape != KERNEL_FULL && !is_stored(x, i, l);
  if (x->shape == KERNEL_TRIANGULAR && (mirrored || (x->unit && i == l)))
    return element_of(number_make((real)!mirrored, 0));
  element e = *element_at(x, member, mirrored ? l : i, mirrored ? i : l);
  if (PARTS == 2 && mirrored && x->shape == KERNEL_HERMITIAN)
    e.part[IM] = -e.part[IM];
  return e;
}
