/* What differs between GPU vendors. Their libraries are opened at run time, so nothing here comes
 * from an SDK's header; tests/abi checks it against the real ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The calls whose arguments are the same for the CUDA driver and the HIP runtime: each field, its
 * two names, and its parameters. All return 0 or a vendor's code. */
#define RUNTIME_CALLS(X)                                                                           \
  X(init, cuInit, hipInit, (unsigned))                                                             \
  X(device_count, cuDeviceGetCount, hipGetDeviceCount, (int *))                                    \
  X(device_get, cuDeviceGet, hipDeviceGet, (int *, int))                                           \
  X(device_name, cuDeviceGetName, hipDeviceGetName, (char *, int, int))                            \
  X(attribute, cuDeviceGetAttribute, hipDeviceGetAttribute, (int *, int, int))                     \
  X(memory_info, cuMemGetInfo_v2, hipMemGetInfo, (size_t *, size_t *))                             \
  X(allocate, cuMemAlloc_v2, hipMalloc, (char **, size_t))                                         \
  X(release, cuMemFree_v2, hipFree, (void *))                                                      \
  X(pin, cuMemHostRegister_v2, hipHostRegister, (void *, size_t, unsigned))                        \
  X(unpin, cuMemHostUnregister, hipHostUnregister, (void *))                                       \
  X(upload, cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, (void *, const void *, size_t, void *))      \
  X(download, cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, (void *, const void *, size_t, void *))    \
  X(stream_create, cuStreamCreate, hipStreamCreateWithFlags, (void **, unsigned))                  \
  X(stream_finish, cuStreamSynchronize, hipStreamSynchronize, (void *))                            \
  X(stream_wait, cuStreamWaitEvent, hipStreamWaitEvent, (void *, void *, unsigned))                \
  X(event_create, cuEventCreate, hipEventCreateWithFlags, (void **, unsigned))                     \
  X(event_record, cuEventRecord, hipEventRecord, (void *, void *))                                 \
  X(event_query, cuEventQuery, hipEventQuery, (void *))                                            \
  X(clear, cuMemsetD8Async, hipMemsetD8Async, (void *, unsigned char, size_t, void *))             \
  X(module_load, cuModuleLoadData, hipModuleLoadData, (void **, const void *))                     \
  X(module_function, cuModuleGetFunction, hipModuleGetFunction, (void **, void *, const char *))   \
  X(launch, cuLaunchKernel, hipModuleLaunchKernel,                                                 \
    (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,         \
     void **, void **))

/* Values on which the two agree. */
enum {
  RUNTIME_OUT_OF_MEMORY = 2,
  RUNTIME_NO_DEVICE = 100,
  RUNTIME_NOT_READY = 600,
  RUNTIME_STREAM_NON_BLOCKING = 1,
  RUNTIME_EVENT_NO_TIMING = 2,
  RUNTIME_PIN_PORTABLE = 1,
};

typedef struct {
#define X(field, cuda, hip, parameters) int(*field) parameters;
  RUNTIME_CALLS(X)
#undef X
} runtime_calls;

enum { ARCHITECTURE_NAME = 24 };

/* Of the mantissas that an emulated product may take: ten slices of 8 bits, less the sign. */
enum { EMULATION_MOST_BITS = 79 };

/* A function to look up, and where its address goes. */
typedef struct {
  const char *name;
  void *slot;
} wanted_symbol;

/* The parameters of the BLAS routines, in any precision. */
#define GEMM_PARAMETERS                                                                            \
  (void *, int, int, int, int, int, const void *, const void *, int, const void *, int,            \
   const void *, void *, int)
#define GEMM_BATCH_PARAMETERS                                                                      \
  (void *, int, int, int, int, int, const void *, const void *, int, int64_t, const void *, int,   \
   int64_t, const void *, void *, int, int64_t, int)
#define SYMM_PARAMETERS                                                                            \
  (void *, int, int, int, int, const void *, const void *, int, const void *, int, const void *,   \
   void *, int)
#define TRMM_PARAMETERS                                                                            \
  (void *, int, int, int, int, int, int, const void *, const void *, int, const void *, int,       \
   void *, int)
#define TRSM_PARAMETERS                                                                            \
  (void *, int, int, int, int, int, int, const void *, const void *, int, void *, int)

typedef enum {
  BLAS_GEMM,
  BLAS_GEMM_BATCH,
  BLAS_SYMM,
  BLAS_HEMM,
  BLAS_TRMM,
  BLAS_TRSM,
  BLAS_CALLS
} blas_call;

/* A vendor's BLAS. cuBLAS and rocBLAS take the same arguments, under other names
 * and enum values. */
typedef struct {
  const char *title;
  const char *const *files;      /* sonames, newest first, ending in nullptr */
  const char *names[BLAS_CALLS]; /* with %c for the precision's letter */
  const char *letters;
  const char *create, *set_stream, *set_workspace;
  int trans[3], lower, upper, non_unit, unit, left, right, out_of_memory;
  bool solves_by_substitution;
  /* Whether it is safe to use on that architecture. nullptr if it always is. */
  bool (*suits)(void *library, const char *architecture);
  /* Makes a new handle accurate and repeatable. */
  bool (*configure)(void *library, void *handle);
  /* Makes such a handle emulate doubles with no loss of accuracy: always, or where it sees a gain.
   * With no handle, says whether the library can. nullptr if no version can. */
  bool (*emulate)(void *library, void *handle, bool always);
} vendor_blas;

typedef struct vendor_solver vendor_solver;

typedef struct {
  const char *name;
  const char *const *files;
  runtime_calls *calls;
  const wanted_symbol
      *symbols; /* `calls` and what the functions below use, ending in a null name */
  /* Whether its libraries must be loaded before it starts. HIP aborts if one that comes later has
   * no code for some visible device. */
  bool loads_first;
  /* Whether a context of ours would lock other processes out of the device. May be nullptr. */
  bool (*is_exclusive)(int device);
  int integrated; /* the attribute that says whether a device's memory is the host's */
  /* How many of its BLAS's and solver's newest sonames to pass over, since they do not run on some
   * device. May be nullptr. */
  int (*too_new)(void);
  /* Gives what `select` needs, and the build of the kernels that the device takes. */
  int (*attach)(int ordinal, int device, void **context, char architecture[ARCHITECTURE_NAME]);
  /* Makes it this thread's device. */
  int (*select)(void *context);
  /* Queues a copy of `height` runs of `width` bytes. */
  int (*copy_runs)(char *device, char *host, size_t pitch, size_t width, size_t height, bool up,
                   void *stream);
  vendor_blas blas;
  const vendor_solver *solver;
} vendor;

extern const vendor vendor_cuda, vendor_hip;
extern const vendor_solver solver_cuda, solver_hip;
