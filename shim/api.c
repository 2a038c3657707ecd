/* The functions of offblas.h that are not BLAS routines. */
#include "fortran/convention.h"
#include "gpu/gpu.h"
#include "shim/entry.h"
#include "shim/tally.h"

#pragma GCC visibility push(default)
#include "shim/offblas.h"
#pragma GCC visibility pop

const char *offblas_version(void) { return OFFBLAS_VERSION; }

const char *offblas_status_text(offblas_status status) {
  static const char *const texts[] = {
      [OFFBLAS_SUCCESS] = "success",
      [OFFBLAS_BAD_LAYOUT] = "layout is neither row-major nor column-major",
      [OFFBLAS_BAD_SIDE] = "side is neither left nor right",
      [OFFBLAS_BAD_UPLO] = "uplo is neither upper nor lower",
      [OFFBLAS_BAD_TRANS] = "trans is not a value that this routine takes",
      [OFFBLAS_BAD_DIAG] = "diag is neither unit nor non-unit",
      [OFFBLAS_BAD_M] = "m is negative",
      [OFFBLAS_BAD_N] = "n is negative",
      [OFFBLAS_BAD_K] = "k is negative",
      [OFFBLAS_BAD_ALPHA] = "alpha is a null pointer",
      [OFFBLAS_BAD_A] = "a is or holds a null pointer",
      [OFFBLAS_BAD_LDA] = "lda is too small",
      [OFFBLAS_BAD_STRIDE_A] = "stride_a is negative",
      [OFFBLAS_BAD_B] = "b is or holds a null pointer",
      [OFFBLAS_BAD_LDB] = "ldb is too small",
      [OFFBLAS_BAD_STRIDE_B] = "stride_b is negative",
      [OFFBLAS_BAD_BETA] = "beta is a null pointer",
      [OFFBLAS_BAD_C] = "c is or holds a null pointer",
      [OFFBLAS_BAD_LDC] = "ldc is too small, or is not ldb although c is b",
      [OFFBLAS_BAD_STRIDE_C] = "stride_c is not positive, or is not stride_b although c is b",
      [OFFBLAS_BAD_BATCH] = "batch is negative",
      [OFFBLAS_NO_CPU_BLAS] = "no CPU BLAS was found: install OpenBLAS, or set OFFBLAS_CPU_BLAS",
      [OFFBLAS_NO_GPU] = "no GPU could be used",
  };
  const bool known = (size_t)status < sizeof texts / sizeof *texts && texts[status];
  return known ? texts[status] : "not a status of OffBLAS";
}

int64_t offblas_gpu_calls(void) { return tally_gpu_calls(); }

offblas_status offblas_measure_gpu(char letter, double *link, double *rate) {
  entry_initialise();
  const int p = fortran_flag(letter, "SDCZ");
  return p >= 0 && gpu_measure_ceilings(p, link, rate) == GPU_OK ? OFFBLAS_SUCCESS : OFFBLAS_NO_GPU;
}
