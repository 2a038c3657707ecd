/* NVIDIA: the driver API on the primary context, and cuBLAS. */
#include "gpu/cuda.h"
#include "gpu/vendor.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

static runtime_calls calls;
static int (*retain_context)(void **, int), (*push_context)(void *), (*pop_context)(void **);
static int (*copy_2d)(const cuda_copy_2d *, void *);

static const wanted_symbol symbols[] = {
#define X(field, cuda, hip, parameters) {#cuda, &calls.field},
    RUNTIME_CALLS(X)
#undef X
        {"cuDevicePrimaryCtxRetain", &retain_context},
    {"cuCtxPushCurrent_v2", &push_context},
    {"cuCtxPopCurrent_v2", &pop_context},
    {"cuMemcpy2DAsync_v2", &copy_2d},
    {0}};

static int attach(int ordinal, int device, void **context) {
  (void)ordinal;
  return retain_context(context, device);
}

static int enter(void *context, int *previous) {
  *previous = 0; /* the driver keeps a stack */
  return push_context(context);
}

static void leave(int previous) {
  (void)previous;
  void *ours;
  pop_context(&ours);
}

static int copy_runs(char *device, char *host, size_t pitch, size_t width, size_t height, bool up,
                     void *stream) {
  const cuda_copy_side on_host = {.type = CUDA_HOST_MEMORY, .host = host, .pitch = pitch};
  const cuda_copy_side on_device = {.type = CUDA_DEVICE_MEMORY, .device = device, .pitch = pitch};
  return copy_2d(&(cuda_copy_2d){up ? on_host : on_device, up ? on_device : on_host, width, height},
                 stream);
}

/* These variables make cuBLAS's default mode compute in fewer bits. */
static bool precision_is_overridden(void) {
  for (char **entry = environ; entry && *entry; entry++)
    if (strstr(*entry, "CUBLAS_EMULAT") == *entry ||
        (strstr(*entry, "NVIDIA_TF32_OVERRIDE=") == *entry && strcmp(strchr(*entry, '='), "=0") != 0))
      return true;
  return false;
}

static bool configure_blas(void *library, void *handle) {
  int (*set_math)(void *, int) = dlsym(library, "cublasSetMathMode");
  return set_math && !set_math(handle, precision_is_overridden() ? CUDA_BLAS_PEDANTIC : CUDA_BLAS_DEFAULT);
}

const vendor vendor_cuda = {
    .name = "cuda",
    .files = (const char *const[]){"libcuda.so.1", NULL},
    .calls = &calls,
    .symbols = symbols,
    .attach = attach,
    .enter = enter,
    .leave = leave,
    .copy_runs = copy_runs,
    .blas = {.files = (const char *const[]){"libcublas.so.13", "libcublas.so.12", NULL},
             .names = {"cublas%cgemm_v2", "cublas%cgemmStridedBatched", "cublas%csymm_v2",
                       "cublas%chemm_v2", "cublas%ctrmm_v2", "cublas%ctrsm_v2"},
             .letters = "SDCZ",
             .create = "cublasCreate_v2",
             .set_stream = "cublasSetStream_v2",
             .trans = {0, 1, 2},
             .lower = 0,
             .upper = 1,
             .non_unit = 0,
             .unit = 1,
             .left = 0,
             .right = 1,
             .out_of_memory = 3,
             .configure = configure_blas},
};
