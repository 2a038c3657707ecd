#include "gpu/backend/hip.h"
#include "gpu/backend/vendor.h"
#include "tests/abi/agree.hpp"

// NOLINTBEGIN(*-reserved-identifier)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
// NOLINTEND(*-reserved-identifier)
#include <hip/hip_runtime_api.h>

#define X(field, cuda, hip, parameters) AGREE(hip, parameters)
RUNTIME_CALLS(X)
AGREE(hipSetDevice, (int))
AGREE(hipGetDeviceProperties, (void *, int))
AGREE(hipMemcpy2DAsync, (void *, size_t, const void *, size_t, size_t, size_t, int, void *))

static_assert(sizeof(hipDeviceProp_t) <= HIP_PROPERTIES_ROOM);
static_assert(offsetof(hipDeviceProp_t, gcnArchName) >= HIP_NAME_AND_UUID);

EQUAL(RUNTIME_OUT_OF_MEMORY, hipErrorOutOfMemory)
EQUAL(RUNTIME_NO_DEVICE, hipErrorNoDevice)
EQUAL(RUNTIME_NOT_READY, hipErrorNotReady)
EQUAL(RUNTIME_STREAM_NON_BLOCKING, hipStreamNonBlocking)
EQUAL(RUNTIME_EVENT_NO_TIMING, hipEventDisableTiming)
EQUAL(RUNTIME_PIN_PORTABLE, hipHostRegisterPortable)
EQUAL(HIP_HOST_TO_DEVICE, hipMemcpyHostToDevice)
EQUAL(HIP_DEVICE_TO_HOST, hipMemcpyDeviceToHost)
EQUAL(HIP_INTEGRATED, hipDeviceAttributeIntegrated)
