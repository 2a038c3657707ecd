#include "gpu/backend/discovery.h"
#include "gpu/backend/builtin_kernels.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_blas.h"
#include "gpu/backend/vendor_solver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
  const vendor *vendor;
  void *runtime;
  int present;
  char problem[PROTOCOL_TEXT];
} found;

void discovery_add_problem(char problem[PROTOCOL_TEXT], const char *format, ...) {
  size_t used = strlen(problem);
  if (used && used + 2 < PROTOCOL_TEXT)
    used = (size_t)(stpcpy(problem + used, "; ") - problem);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(problem + used, PROTOCOL_TEXT - used, format, arguments);
  va_end(arguments);
}

static void *load_libraries(void *unused) {
  if (!vendor_blas_load(found.vendor, found.runtime))
    solver_load(found.vendor);
  return unused;
}

/* The number of the vendor's devices that could be used. */
static int start_runtime(const vendor *v) {
  found.vendor = v;
  found.runtime = loader_open(v->files, nullptr);
  if (!found.runtime) {
    discovery_add_problem(found.problem, "%s was not found", v->files[0]);
    return 0;
  }
  const char *missing = loader_bind(found.runtime, v->symbols);
  if (missing) {
    discovery_add_problem(found.problem, "%s is too old: it lacks %s", v->files[0], missing);
    return 0;
  }
  if (v->loads_first)
    load_libraries(nullptr);
  int count = 0, code = v->calls->init(0);
  code = code ? code : v->calls->device_count(&count);
  if (code && code != RUNTIME_NO_DEVICE)
    discovery_add_problem(found.problem, "%s failed to start, with code %d", v->files[0], code);
  else if (!count)
    discovery_add_problem(found.problem, "%s sees no device", v->files[0]);
  return code ? 0 : count;
}

static void start_once(const gpu_settings *settings) {
  static const vendor *const vendors[] = {[BACKEND_CUDA] = &vendor_cuda,
                                          [BACKEND_HIP] = &vendor_hip};
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool is_tried;
  pthread_mutex_lock(&lock);
  for (int backend = BACKEND_CUDA; backend <= BACKEND_HIP && !found.present && !is_tried; backend++)
    if (settings->backend == BACKEND_AUTO || settings->backend == backend)
      found.present = start_runtime(vendors[backend]);
  pthread_t loader;
  if (found.present && !is_tried) {
    found.problem[0] = 0; /* that the other vendor is absent */
    /* The libraries load while the context is being made. */
    if (settings->kernels != KERNELS_BUILTIN &&
        !pthread_create(&loader, nullptr, load_libraries, nullptr))
      pthread_detach(loader);
  }
  is_tried = true;
  pthread_mutex_unlock(&lock);
}

static bool is_exclusive(int ordinal) {
  int id;
  return found.vendor->is_exclusive && !found.vendor->calls->device_get(&id, ordinal) &&
         found.vendor->is_exclusive(id);
}

/* A launcher that gives each rank its own GPU does so by hiding the others. Ranks that do share one
 * meet in this server, and are counted there. */
static bool is_only_visible_device(void) {
  return found.present == 1 && (getenv("CUDA_VISIBLE_DEVICES") || getenv("HIP_VISIBLE_DEVICES") ||
                                getenv("ROCR_VISIBLE_DEVICES") || getenv("GPU_DEVICE_ORDINAL"));
}

device_choice discovery_choose(const gpu_settings *settings, char problem[PROTOCOL_TEXT]) {
  start_once(settings);
  device_choice c = {.vendor = found.vendor, .neighbours = 1};
  if (!found.present) {
    discovery_add_problem(problem, "%s", found.problem);
    return c;
  }
  for (int i = 0; settings->device_count <= 0 && i < min64(found.present, GPU_MOST_DEVICES); i++)
    if (is_exclusive(i))
      discovery_add_problem(problem, "device %d is in exclusive-process mode", i);
    else
      c.ordinals[c.count++] = i;
  for (int i = 0; i < settings->device_count; i++)
    if (settings->devices[i] < found.present)
      c.ordinals[c.count++] = settings->devices[i];
    else
      discovery_add_problem(problem, "OFFBLAS_DEVICES names device %d, but the last is %d",
                            settings->devices[i], found.present - 1);
  if (c.count && (!settings->device_count || settings->local_ranks > 1)) {
    c.neighbours = is_only_visible_device() ? 1 : (int)ceil_div(settings->local_ranks, c.count);
    c.ordinals[0] = c.ordinals[settings->local_rank % c.count];
    c.count = 1;
  }
  for (int i = 1; i < c.count; i++)
    c.neighbours += c.ordinals[i] == c.ordinals[0];
  return c;
}

bool discovery_choose_engines(device *d, const gpu_settings *settings,
                              char problem[PROTOCOL_TEXT]) {
  const bool wants_blas = settings->kernels != KERNELS_BUILTIN,
             has_kernels = builtin_suits(d->card);
  const char *missing = wants_blas ? vendor_blas_load(found.vendor, found.runtime) : nullptr;
  d->has_blas = false;
  d->prefers_builtin = has_kernels && settings->kernels != KERNELS_VENDOR;
  if (missing)
    discovery_add_problem(problem, "%s was not found", missing);
  else if (wants_blas && !vendor_blas_suits(d->card))
    discovery_add_problem(problem, "the vendor's BLAS has no kernels for %s",
                          d->card->architecture);
  else if (wants_blas) {
    d->has_blas = vendor_blas_handle(d, STREAM_COMPUTE) != nullptr;
    if (!d->has_blas && d->prefers_builtin) { /* as when it is newer than the driver */
      discovery_add_problem(problem, "%s did not start: %s failed with code %d",
                            d->vendor->blas.title, d->failed, d->code);
      d->status = GPU_OK;
    }
  }
  if (!has_kernels)
    discovery_add_problem(problem, "this build has no kernels for %s", d->card->architecture);
  return d->has_blas || d->prefers_builtin;
}
