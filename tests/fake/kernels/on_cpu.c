/* The built-in kernels' own source, as C, for one module. */
#include "tests/fake/launch.h"

#define JOIN(name, precision) name##precision
#define NUMBERED(name, precision) JOIN(name, precision)
#define KERNEL(name) void NUMBERED(name, PRECISION)
#define KERNELS_ON_CPU
#define SHARED static
#define THREAD launch_thread
#define BLOCK launch_block
#define BARRIER launch_barrier

#include SOURCE_FILE /* NOLINT(bugprone-suspicious-include) */
