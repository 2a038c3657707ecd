/* The one file in which liboffblas64 differs from liboffblas. */
#include <stddef.h>

const char *const system_libraries[] = {"libopenblas" WIDTH ".so.0", "libblas" WIDTH ".so.3", NULL};
