/* The one file in which liboffblas64 differs from liboffblas. */
#include <stddef.h>

const char system_blas[] = "libblas" WIDTH ".so.3";

/* The last two are Debian's reference libraries, for when we are the system's BLAS ourselves. */
const char *const system_libraries[] = {"libopenblas" WIDTH ".so.0",
                                        system_blas,
                                        "liblapack" WIDTH ".so.3",
                                        "/usr/$LIB/blas" WIDTH "/libblas" WIDTH ".so.3",
                                        "/usr/$LIB/lapack" WIDTH "/liblapack" WIDTH ".so.3",
                                        nullptr};
