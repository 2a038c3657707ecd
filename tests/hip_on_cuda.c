/* HIP, rocBLAS and rocSOLVER, passed on to CUDA: so the library's AMD path can run on an NVIDIA
 * GPU. It plays a gfx90a, and loads our sm_90 kernels in place of that card's. */
#include "core/host/dyncall.h"
#include "gpu/backend/cuda.h"
#include "gpu/backend/hip.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default"))) int
#define W uint64_t
#define PARAMETERS                                                                                 \
  W a, W b, W c, W d, W e, W f, W g, W h, W i, W j, W k, W l, W m, W n, W o, W u, W q, W r
#define ARGUMENTS                                                                                  \
  ((dyncall_arguments){.words = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, u, q, r}})
#define CALL(name, ...) call(#name, (dyncall_arguments){.words = {__VA_ARGS__}})

static int call(const char *name, dyncall_arguments arguments) {
  static void *libraries[3];
  static const char *const files[] = {"libcuda.so.1", "libcublas.so.13", "libcusolver.so.12"};
  const int which = strstr(name, "cublas") ? 1 : strstr(name, "cusolver") ? 2 : 0;
  if (!libraries[which])
    libraries[which] = dlopen(files[which], RTLD_LAZY);
  return dyncall(dlsym(libraries[which], name), &arguments);
}

#define SAME(hip, cuda)                                                                            \
  EXPORT hip(PARAMETERS) { return call(#cuda, ARGUMENTS); }
#include "gpu/backend/vendor.h"

#define hipModuleLoadData load_for_cuda
#define hipDeviceGetAttribute attribute_for_cuda
#define X(field, cuda, hip, parameters) EXPANDED(hip, cuda)
#define EXPANDED(hip, cuda) SAME(hip, cuda)
RUNTIME_CALLS(X)
#undef hipModuleLoadData
#undef hipDeviceGetAttribute

EXPORT hipDeviceGetAttribute(W value, int attribute, W device) {
  return attribute != HIP_INTEGRATED || CALL(cuDeviceGetAttribute, value, CUDA_INTEGRATED, device);
}

/* The PTX of the same module lies in the folder of kernels that was built with this library. */
EXPORT hipModuleLoadData(void **module, const Elf64_Ehdr *code) {
  const char *name = (const char *)memmem(code, code->e_shoff, "module_", 7) + 7;
  char *path, *ptx = nullptr;
  Dl_info self;
  dladdr((void *)call, &self);
  if (asprintf(&path, "%.*s/../../generated/kernels/kernels_sm_90_%s",
               (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname, name) < 0)
    return 1;
  FILE *file = fopen(path, "re");
  const int status = file && getdelim(&ptx, &(size_t){}, 0, file) > 0
                         ? CALL(cuModuleLoadData, (W)module, (W)ptx)
                         : 1;
  if (file)
    fclose(file);
  free(ptx);
  free(path);
  return status;
}

EXPORT hipSetDevice(int device) {
  static thread_local W context;
  const int code = context ? 0 : CALL(cuDevicePrimaryCtxRetain, (W)&context, (W)device);
  return code ? code : CALL(cuCtxSetCurrent, context);
}

EXPORT hipGetDevicePropertiesR0600(char *properties, int device) {
  snprintf(properties + 1160, 256, "gfx90a:sramecc+:xnack-");
  return device;
}

EXPORT hipMemcpy2DAsync(void *to, size_t to_pitch, void *from, size_t from_pitch, size_t width,
                        size_t height, int kind, W stream) {
  const cuda_copy_2d copy = {{.type = kind == 1 ? CUDA_HOST_MEMORY : CUDA_DEVICE_MEMORY,
                              .host = from,
                              .device = from,
                              .pitch = from_pitch},
                             {.type = kind == 1 ? CUDA_DEVICE_MEMORY : CUDA_HOST_MEMORY,
                              .host = to,
                              .device = to,
                              .pitch = to_pitch},
                             width,
                             height};
  return CALL(cuMemcpy2DAsync_v2, (W)&copy, stream);
}

typedef struct {
  W blas, solver, stream, work, info;
  bool is_asking;
  size_t asked;
} handle;

EXPORT rocblas_create_handle(handle **made) {
  *made = calloc(1, sizeof **made);
  return CALL(cublasCreate_v2, (W) & (*made)->blas);
}

EXPORT rocblas_set_stream(handle *h, W stream) {
  return CALL(cublasSetStream_v2, h->blas, h->stream = stream);
}
EXPORT rocblas_set_workspace(handle *h, W address) {
  h->work = address;
  return 0;
}
EXPORT rocblas_start_device_memory_size_query(handle *h) {
  h->is_asking = true;
  return 0;
}
EXPORT rocblas_stop_device_memory_size_query(handle *h, size_t *bytes) {
  h->is_asking = false;
  *bytes = h->asked;
  return 0;
}
EXPORT rocblas_set_atomics_mode(const handle *h, W mode) {
  return CALL(cublasSetAtomicsMode, h->blas, mode);
}
EXPORT rocblas_set_math_mode(const handle *h, W mode) {
  return CALL(cublasSetMathMode, h->blas, mode);
}

/* The first `flags` arguments after the handle are enums. A value that ROCm lacks stays invalid. */
static void convert(dyncall_arguments *x, int flags) {
  static const int pairs[][2] = {{111, 0}, {112, 1}, {113, 2}, {121, 1}, {122, 0},
                                 {131, 0}, {132, 1}, {141, 0}, {142, 1}};
  for (int i = 1; i <= flags; i++) {
    int value = -1;
    for (size_t pair = 0; pair < sizeof pairs / sizeof *pairs; pair++)
      value = pairs[pair][0] == (int)x->words[i] ? pairs[pair][1] : value;
    x->words[i] = (W)value;
  }
}

static int blas(const char *name, int flags, dyncall_arguments x) {
  convert(&x, flags);
  x.words[0] = ((const handle *)x.words[0])->blas;
  return call(name, x) ? 6 : 0;
}

/* The two solvers share `shared` arguments. cuSOLVER's query takes `queried` of them, and after its
 * workspace come `tail`: l for its length, a digit for that argument past the shared, i for an
 * info. */
static int solve(const char *name, int flags, int shared, int queried, const char *tail,
                 dyncall_arguments x) {
  handle *h = (handle *)x.words[0];
  if (!h->solver &&
      (CALL(cusolverDnCreate, (W)&h->solver) || CALL(cusolverDnSetStream, h->solver, h->stream) ||
       CALL(cuMemAlloc_v2, (W)&h->info, 4)))
    return 6;
  convert(&x, flags);
  x.words[0] = h->solver;
  dyncall_arguments query = x, run = x;
  char query_name[64];
  int length = 0;
  snprintf(query_name, sizeof query_name, "%s_bufferSize", name);
  query.words[queried + 1] = (W)&length;
  if (call(query_name, query))
    return 6;
  h->asked = 16 * (size_t)length;
  if (h->is_asking)
    return HIP_SIZE_INCREASED;
  for (W *word = run.words + shared + 1; *tail; tail++)
    *word++ = *tail == 'w'   ? h->work
              : *tail == 'l' ? (W)length
              : *tail == 'i' ? h->info
                             : x.words[shared + 1 + *tail - '0'];
  return call(name, run) ? 6 : 0;
}

#define BLAS(p, P, name, cuda, flags)                                                              \
  EXPORT rocblas_##p##name(PARAMETERS) { return blas("cublas" #P #cuda, flags, ARGUMENTS); }
#define SOLVER(p, P, name, ...)                                                                    \
  EXPORT rocsolver_##p##name(PARAMETERS) {                                                         \
    return solve("cusolverDn" #P #name, __VA_ARGS__, ARGUMENTS);                                   \
  }

#define ROUTINES(p, P)                                                                             \
  BLAS(p, P, gemm, gemm_v2, 2)                                                                     \
  BLAS(p, P, gemm_strided_batched, gemmStridedBatched, 2)                                          \
  BLAS(p, P, symm, symm_v2, 2)                                                                     \
  BLAS(p, P, trmm, trmm_v2, 4)                                                                     \
  BLAS(p, P, trsm, trsm_v2, 4)                                                                     \
  SOLVER(p, P, getrf, 0, 4, 4, "w01")                                                              \
  SOLVER(p, P, potrf, 1, 4, 4, "wl0")                                                              \
  SOLVER(p, P, geqrf, 0, 5, 4, "wli")

ROUTINES(s, S)
ROUTINES(d, D)
ROUTINES(c, C)
ROUTINES(z, Z)
BLAS(c, C, hemm, hemm_v2, 2)
BLAS(z, Z, hemm, hemm_v2, 2)
