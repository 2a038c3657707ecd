/* NVIDIA: the driver API on the primary context, and cuBLAS. */
#include "gpu/backend/cuda.h"
#include "gpu/backend/vendor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static runtime_calls calls;
static int (*retain_context)(void **, int), (*push_context)(void *), (*pop_context)(void **);
static int (*copy_2d)(const cuda_copy_2d *, void *), (*get_attribute)(int *, int, int);

static const wanted_symbol symbols[] = {
#define X(field, cuda, hip, parameters) {#cuda, &calls.field},
    RUNTIME_CALLS(X)
#undef X
        {"cuDevicePrimaryCtxRetain", &retain_context},
    {"cuCtxPushCurrent_v2", &push_context},
    {"cuCtxPopCurrent_v2", &pop_context},
    {"cuMemcpy2DAsync_v2", &copy_2d},
    {"cuDeviceGetAttribute", &get_attribute},
    {0}};

/* Of the later cards, only these have fast FP64 matrix instructions. All take the oldest PTX. */
static int attach(int ordinal, int device, void **context, char architecture[ARCHITECTURE_NAME]) {
  (void)ordinal;
  int major = 0, minor = 0, code = get_attribute(&major, CUDA_CAPABILITY_MAJOR, device);
  code = code ? code : get_attribute(&minor, CUDA_CAPABILITY_MINOR, device);
  const int capability = 10 * major + minor;
  snprintf(architecture, ARCHITECTURE_NAME, "sm_%d",
           capability == 90 || capability == 100 ? 90
           : capability == 80 || capability < 52 ? capability
                                                 : 52);
  return code ? code : retain_context(context, device);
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

static int copy_runs(char *device, size_t device_pitch, char *host, size_t host_pitch, size_t width,
                     size_t height, bool up, void *stream) {
  const cuda_copy_side on_host = {.type = CUDA_HOST_MEMORY, .host = host, .pitch = host_pitch};
  const cuda_copy_side on_device = {
      .type = CUDA_DEVICE_MEMORY, .device = device, .pitch = device_pitch};
  return copy_2d(&(cuda_copy_2d){up ? on_host : on_device, up ? on_device : on_host, width, height},
                 stream);
}

bool cuda_precision_is_overridden(void) {
  for (char **entry = environ; entry && *entry; entry++)
    if (strstr(*entry, "CUBLAS_EMULAT") == *entry ||
        (strstr(*entry, "NVIDIA_TF32_OVERRIDE=") == *entry &&
         strcmp(strchr(*entry, '='), "=0") != 0))
      return true;
  return false;
}

static bool configure_blas(void *library, void *handle) {
  int (*set_math)(void *, int) = dlsym(library, "cublasSetMathMode");
  return set_math &&
         !set_math(handle, cuda_precision_is_overridden() ? CUDA_BLAS_PEDANTIC : CUDA_BLAS_DEFAULT);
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
    .solver = &solver_cuda,
    .blas = {.title = "cuBLAS",
             .files = (const char *const[]){"libcublas.so.13", "libcublas.so.12", NULL},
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
             .solves_by_substitution = true,
             .configure = configure_blas},
};
