/* AMD: the HIP runtime and rocBLAS, of ROCm 6 or 7. */
#include "gpu/backend/hip.h"
#include "gpu/backend/loader.h"
#include "gpu/queue/sonames.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static runtime_calls calls;
static int (*set_device)(int), (*get_properties)(void *, int);
static int (*copy_2d)(void *, size_t, const void *, size_t, size_t, size_t, int, void *);

static const wanted_symbol symbols[] = {
#define X(field, cuda, hip, parameters) {#hip, &calls.field},
    RUNTIME_CALLS(X)
#undef X
        {"hipSetDevice", &set_device},
    {"hipGetDevicePropertiesR0600", &get_properties},
    {"hipMemcpy2DAsync", &copy_2d},
    {}};

/* The property struct changes between versions, so its gcnArchName is found by how it begins. */
static int attach(int ordinal, int, void **context, char architecture[ARCHITECTURE_NAME]) {
  alignas(16) char properties[HIP_PROPERTIES_ROOM + 1] = {};
  const int code = get_properties(properties, ordinal);
  const char *name =
      memmem(properties + HIP_NAME_AND_UUID, HIP_PROPERTIES_ROOM - HIP_NAME_AND_UUID, "gfx", 3);
  if (name)
    snprintf(architecture, ARCHITECTURE_NAME, "%.*s", (int)strcspn(name, ":"), name);
  *context = (void *)(size_t)ordinal;
  return code;
}

static int select_device(void *context) { return set_device((int)(size_t)context); }

static int copy_runs(char *device, char *host, size_t pitch, size_t width, size_t height, bool up,
                     void *stream) {
  return up ? copy_2d(device, pitch, host, pitch, width, height, HIP_HOST_TO_DEVICE, stream)
            : copy_2d(host, pitch, device, pitch, width, height, HIP_DEVICE_TO_HOST, stream);
}

/* rocBLAS calls abort() at its first gemm on a card for which it has no index of kernels. Other
 * files of that card's, such as TensileLibrary_*_fallback_gfx1103.hsaco, do not save it. */
static bool has_kernel_file(void *library, const char *architecture) {
  char folder[PATH_MAX], pattern[PATH_MAX + 192];
  const char *chosen = getenv("ROCBLAS_TENSILE_LIBPATH");
  if (!*architecture || !loader_folder(library, folder))
    return false;
  snprintf(pattern, sizeof pattern,
           "%s%s/{,%s/,%s-xnack?/}TensileLibrary{,_lazy}_%s{,-xnack?}.{dat,yaml}*",
           chosen ? chosen : folder, chosen ? "" : "/rocblas/{,*/}library", architecture,
           architecture, architecture);
  glob_t found;
  const bool exists = !glob(pattern, GLOB_BRACE | GLOB_NOSORT, nullptr, &found);
  globfree(&found);
  return exists;
}

/* Atomics, on by default through ROCm 6, would make results differ from run to run. */
static bool configure_blas(void *library, void *handle) {
  int (*set_atomics)(void *, int) = dlsym(library, "rocblas_set_atomics_mode");
  int (*set_math)(void *, int) = dlsym(library, "rocblas_set_math_mode");
  return set_atomics && set_math && !set_atomics(handle, HIP_BLAS_NO_ATOMICS) &&
         !set_math(handle, HIP_BLAS_DEFAULT_MATH);
}

const vendor vendor_hip = {
    .name = "hip",
    .files = (const char *const[]){HIP_RUNTIME_FILES, nullptr},
    .calls = &calls,
    .symbols = symbols,
    .attach = attach,
    .select = select_device,
    .loads_first = true,
    .integrated = HIP_INTEGRATED,
    .copy_runs = copy_runs,
    .solver = &solver_hip,
    .blas = {.title = "rocBLAS",
             .files = (const char *const[]){HIP_BLAS_FILES, nullptr},
             .names = {"rocblas_%cgemm", "rocblas_%cgemm_strided_batched", "rocblas_%csymm",
                       "rocblas_%chemm", "rocblas_%ctrmm", "rocblas_%ctrsm"},
             .letters = "sdcz",
             .create = "rocblas_create_handle",
             .set_stream = "rocblas_set_stream",
             .set_workspace = "rocblas_set_workspace",
             .trans = {HIP_TRANS_N, HIP_TRANS_T, HIP_TRANS_C},
             .lower = HIP_LOWER,
             .upper = HIP_UPPER,
             .non_unit = HIP_NON_UNIT,
             .unit = HIP_UNIT,
             .left = HIP_LEFT,
             .right = HIP_RIGHT,
             .out_of_memory = HIP_NO_MEMORY,
             .solves_by_substitution = false, /* it inverts the diagonal blocks */
             .suits = has_kernel_file,
             .configure = configure_blas},
};
