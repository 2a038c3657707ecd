#include "gpu/backend/discovery.h"
#include "gpu/backend/builtin_kernels.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_blas.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TEXT = 512 };

static char description[TEXT], problem[TEXT];

const char *gpu_description(void) { return description; }
const char *gpu_problem(void) { return problem; }

static void append(char text[TEXT], const char *item) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  const size_t used = strlen(text);
  snprintf(text + used, TEXT - used, "%s%s", used ? "; " : "", item);
  pthread_mutex_unlock(&lock);
}

void discovery_add_problem(const char *format, ...) {
  char item[TEXT / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(item, sizeof item, format, arguments);
  va_end(arguments);
  append(problem, item);
}

/* The number of the vendor's devices that could be used. */
static int count_devices(discovery *found) {
  const vendor *v = found->vendor;
  void *library = found->runtime = loader_open(v->files, NULL);
  if (!library) {
    discovery_add_problem("%s was not found", v->files[0]);
    return 0;
  }
  const char *missing = loader_bind(library, v->symbols);
  if (missing) {
    discovery_add_problem("%s is too old: it lacks %s", v->files[0], missing);
    return 0;
  }
  int count = 0, code = v->calls->init(0);
  code = code ? code : v->calls->device_count(&count);
  if (code && code != RUNTIME_NO_DEVICE)
    discovery_add_problem("%s failed to start, with code %d", v->files[0], code);
  else if (!count)
    discovery_add_problem("%s sees no device", v->files[0]);
  return code ? 0 : count;
}

static void choose_devices(discovery *found, const gpu_settings *settings, int present) {
  int *ordinals = found->ordinals, count = 0;
  if (settings->device_count <= 0)
    for (; count < min64(present, GPU_MOST_DEVICES); count++)
      ordinals[count] = count;
  for (int i = 0; i < settings->device_count; i++)
    if (settings->devices[i] < present)
      ordinals[count++] = settings->devices[i];
    else
      discovery_add_problem("OFFBLAS_DEVICES names device %d, but the last is %d",
                            settings->devices[i], present - 1);
  found->neighbours = 1;
  if (count && (!settings->device_count || settings->local_ranks > 1)) {
    found->neighbours = (int)ceil_div(settings->local_ranks, count);
    ordinals[0] = ordinals[settings->local_rank % count];
    count = 1;
  }
  for (int i = 1; i < count; i++)
    found->neighbours += ordinals[i] == ordinals[0];
  found->count = count;
}

bool discovery_run(discovery *found, const gpu_settings *settings) {
  const vendor *const vendors[] = {[BACKEND_CUDA] = &vendor_cuda, [BACKEND_HIP] = &vendor_hip};
  int present = 0;
  for (int backend = BACKEND_CUDA; backend <= BACKEND_HIP && !present; backend++)
    if (settings->backend == BACKEND_AUTO || settings->backend == backend) {
      *found = (discovery){.vendor = vendors[backend],
                           .may_use_builtin = settings->kernels != KERNELS_VENDOR};
      present = count_devices(found);
    }
  if (!present)
    return false;
  problem[0] = 0; /* that the other vendor is absent */
  if (settings->kernels != KERNELS_BUILTIN) {
    const char *missing = vendor_blas_load(found->vendor, found->runtime);
    found->has_blas = !missing;
    if (missing)
      discovery_add_problem("%s was not found", missing);
  }
  choose_devices(found, settings, present);
  return found->count > 0;
}

/* Returns whether the device has some way to compute. */
static bool init_engines(const discovery *found, device *d) {
  d->prefers_builtin = found->may_use_builtin && builtin_suits(d);
  if (found->has_blas && !vendor_blas_suits(d))
    discovery_add_problem("the vendor's BLAS has no kernels for %s", d->architecture);
  else if (found->has_blas && device_enter(d)) {
    d->has_blas = vendor_blas_handle(d, STREAM_COMPUTE) != NULL;
    device_leave(d);
    if (!d->has_blas && d->prefers_builtin) { /* as when it is newer than the driver */
      discovery_add_problem("%s did not start: %s failed with code %d", d->vendor->blas.title,
                            d->failed, d->code);
      d->status = GPU_OK;
    }
  }
  if (!d->has_blas && found->may_use_builtin && !builtin_suits(d))
    discovery_add_problem("this build has no kernels for %s", d->architecture);
  return d->has_blas || d->prefers_builtin;
}

bool discovery_open(const discovery *found, int index, device *d) {
  const bool usable =
      device_open(d, found->vendor, found->ordinals[index]) && init_engines(found, d);
  if (d->status != GPU_OK)
    discovery_add_problem("device %d could not be opened: %s failed with code %d",
                          found->ordinals[index], d->failed, d->code);
  if (!usable || d->status != GPU_OK)
    return false;
  char item[TEXT / 2];
  snprintf(item, sizeof item, "%s:%d %s, with %s", found->vendor->name, found->ordinals[index],
           d->name, d->has_blas ? d->vendor->blas.title : "built-in kernels");
  append(description, item);
  return true;
}
