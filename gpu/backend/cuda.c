/* NVIDIA: the driver API on the primary context, and cuBLAS. */
#include "gpu/backend/cuda.h"
#include "core/host/intmath.h"
#include "gpu/backend/vendor.h"
#include "gpu/queue/sonames.h"

#include <dlfcn.h>
#include <stdio.h>

static runtime_calls calls;
static int (*retain_context)(void **, int), (*set_context)(void *);
static int (*copy_2d)(const cuda_copy_2d *, void *);

static const wanted_symbol symbols[] = {
#define X(field, cuda, hip, parameters) {#cuda, &calls.field},
    RUNTIME_CALLS(X)
#undef X
        {"cuDevicePrimaryCtxRetain", &retain_context},
    {"cuCtxSetCurrent", &set_context},
    {"cuMemcpy2DAsync_v2", &copy_2d},
    {}};

static bool is_exclusive(int device) {
  int mode = 0;
  return !calls.attribute(&mode, CUDA_COMPUTE_MODE, device) && mode == CUDA_EXCLUSIVE_PROCESS;
}

static int read_capability(int device, int *capability) {
  int major = 0, minor = 0, code = calls.attribute(&major, CUDA_CAPABILITY_MAJOR, device);
  code = code ? code : calls.attribute(&minor, CUDA_CAPABILITY_MINOR, device);
  *capability = 10 * major + minor;
  return code;
}

/* CUDA 13 dropped the cards before Turing. */
static int too_new(void) {
  int count = 0, device, capability;
  calls.device_count(&count);
  for (int ordinal = 0; ordinal < count; ordinal++)
    if (!calls.device_get(&device, ordinal) && !read_capability(device, &capability) &&
        capability < 75)
      return 1;
  return 0;
}

/* Of the later cards, only these have fast FP64 matrix instructions. All take the oldest PTX. */
static int attach(int, int device, void **context, char architecture[ARCHITECTURE_NAME]) {
  int capability;
  const int code = read_capability(device, &capability);
  snprintf(architecture, ARCHITECTURE_NAME, "sm_%d",
           capability == 90 || capability == 100 ? 90
           : capability == 80 || capability < 52 ? capability
                                                 : 52);
  return code ? code : retain_context(context, device);
}

static int select_context(void *context) { return set_context(context); }

static int copy_runs(char *device, char *host, size_t pitch, size_t width, size_t height, bool up,
                     void *stream) {
  const cuda_copy_side on_host = {.type = CUDA_HOST_MEMORY, .host = host, .pitch = pitch};
  const cuda_copy_side on_device = {.type = CUDA_DEVICE_MEMORY, .device = device, .pitch = pitch};
  return copy_2d(&(cuda_copy_2d){up ? on_host : on_device, up ? on_device : on_host, width, height},
                 stream);
}

static bool configure_blas(void *library, void *handle) {
  int (*set_math)(void *, int) = dlsym(library, "cublasSetMathMode");
  return set_math && !set_math(handle, CUDA_BLAS_DEFAULT);
}

/* With dynamic control, each product takes as many bits as its operands need, or is computed
 * natively if that is more than the most. The defaults are named because they are subject to
 * change. */
bool cuda_emulate(void *library, const char *prefix, void *handle, int mode, bool always) {
  const struct {
    const char *name;
    int value;
  } options[] = {{"FixedPointEmulationMantissaControl", CUDA_DYNAMIC_MANTISSA},
                 {"FixedPointEmulationMaxMantissaBitCount", EMULATION_MOST_BITS},
                 {"FixedPointEmulationMantissaBitOffset", 0},
                 {"EmulationSpecialValuesSupport", CUDA_SPECIAL_VALUES},
                 {"EmulationStrategy", always ? CUDA_EAGER : CUDA_PERFORMANT},
                 {"MathMode", mode}};
  for (int i = 0; i < COUNT_OF(options); i++) {
    char name[64];
    snprintf(name, sizeof name, "%sSet%s", prefix, options[i].name);
    int (*set)(void *, int) = dlsym(library, name);
    if (!set || (handle && set(handle, options[i].value)))
      return false;
  }
  return true;
}

static bool emulate_blas(void *library, void *handle, bool always) {
  return cuda_emulate(library, "cublas", handle, CUDA_BLAS_EMULATED, always);
}

const vendor vendor_cuda = {
    .name = "cuda",
    .files = (const char *const[]){CUDA_RUNTIME_FILES, nullptr},
    .calls = &calls,
    .symbols = symbols,
    .attach = attach,
    .select = select_context,
    .is_exclusive = is_exclusive,
    .integrated = CUDA_INTEGRATED,
    .too_new = too_new,
    .copy_runs = copy_runs,
    .solver = &solver_cuda,
    .blas = {.title = "cuBLAS",
             .files = (const char *const[]){CUDA_BLAS_FILES, nullptr},
             .names = {"cublas%cgemm_v2", "cublas%cgemmStridedBatched", "cublas%csymm_v2",
                       "cublas%chemm_v2", "cublas%ctrmm_v2", "cublas%ctrsm_v2"},
             .letters = "SDCZ",
             .create = "cublasCreate_v2",
             .set_stream = "cublasSetStream_v2",
             .set_workspace = "cublasSetWorkspace_v2",
             .trans = {0, 1, 2},
             .lower = 0,
             .upper = 1,
             .non_unit = 0,
             .unit = 1,
             .left = 0,
             .right = 1,
             .out_of_memory = 3,
             .solves_by_substitution = true,
             .configure = configure_blas,
             .emulate = emulate_blas},
};
