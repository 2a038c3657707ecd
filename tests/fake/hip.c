/* The HIP runtime's names, and its current device. */
#include "gpu/backend/vendor.h"
#include "tests/fake/fake.h"

#include <stdio.h>
#include <stdlib.h>

#define X(field, cuda, hip, parameters) EXPORT_AS(hip, field)
RUNTIME_CALLS(X)

enum { ARCHITECTURE_OFFSET = 1160 }; /* of gcnArchName in ROCm 6's hipDeviceProp_t */

EXPORT int hipSetDevice(int device) {
  ENTER(LAUNCH_FAILED);
  REQUIRE(device >= 0 && device < setting("FAKE_GPU_DEVICES", 1));
  current_device = device;
  return 0;
}

EXPORT int hipGetDevicePropertiesR0600(char *properties, int device) {
  ENTER(LAUNCH_FAILED);
  const char *architecture = getenv("FAKE_GPU_GFX");
  snprintf(properties, 256, "Fake gfx000 %d", device);
  snprintf(properties + ARCHITECTURE_OFFSET, 256, "%s:sramecc+:xnack-",
           architecture ? architecture : "gfx90a");
  return 0;
}

EXPORT int hipMemcpy2DAsync(void *to, size_t to_pitch, void *from, size_t from_pitch, size_t width,
                            size_t height, int kind, void *queue) {
  REQUIRE(kind == 1 || kind == 2);
  return kind == 1 ? fake_copy_runs(to, to_pitch, from, from_pitch, width, height, true, queue)
                   : fake_copy_runs(from, from_pitch, to, to_pitch, width, height, false, queue);
}
