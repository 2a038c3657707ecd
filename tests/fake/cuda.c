/* The CUDA driver's names, and its contexts. */
#include "gpu/backend/cuda.h"
#include "gpu/backend/vendor.h"
#include "tests/fake/fake.h"

#define X(field, cuda, hip, parameters) EXPORT_AS(cuda, field)
RUNTIME_CALLS(X)

static char contexts[MOST_DEVICES];

EXPORT int cuDevicePrimaryCtxRetain(void **context, int device) {
  ENTER(OUT_OF_MEMORY);
  *context = &contexts[device];
  return 0;
}

EXPORT int cuCtxSetCurrent(char *context) {
  ENTER(LAUNCH_FAILED);
  REQUIRE(context >= contexts && context < contexts + MOST_DEVICES);
  current_device = (int)(context - contexts);
  return 0;
}

EXPORT int cuMemcpy2DAsync_v2(const cuda_copy_2d *c, void *queue) {
  const bool up = c->to.type == CUDA_DEVICE_MEMORY;
  const cuda_copy_side *far = up ? &c->to : &c->from, *near = up ? &c->from : &c->to;
  REQUIRE(far->type == CUDA_DEVICE_MEMORY && near->type == CUDA_HOST_MEMORY);
  REQUIRE(!far->x && !far->y && !near->x && !near->y);
  return fake_copy_runs(far->device, far->pitch, near->host, near->pitch, c->width, c->height, up,
                        queue);
}
