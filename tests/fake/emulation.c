/* The options of cuBLAS's and cuSOLVER's emulation of doubles. */
#include "tests/fake/fake.h"

#define OPTION(name, field)                                                                        \
  EXPORT int cublasSet##name(blas_handle *h, int value) {                                          \
    ENTER(1);                                                                                      \
    h->field = value;                                                                              \
    return 0;                                                                                      \
  }                                                                                                \
  EXPORT int cusolverDnSet##name(blas_handle *h, int value) { return cublasSet##name(h, value); }

OPTION(FixedPointEmulationMantissaControl, control)
OPTION(FixedPointEmulationMaxMantissaBitCount, most_bits)
OPTION(FixedPointEmulationMantissaBitOffset, bit_offset)
OPTION(EmulationSpecialValuesSupport, special_values)
OPTION(EmulationStrategy, strategy)

EXPORT int cusolverDnSetMathMode(blas_handle *h, int mode) {
  ENTER(1);
  REQUIRE(mode == 1 || mode == 4);
  h->emulates = mode == 4;
  return 0;
}

bool handle_emulates(const blas_handle *h) {
  REQUIRE(!h->emulates || (h->control == 0 && h->bit_offset >= 0 && h->most_bits > 0 &&
                           (h->special_values & 3) == 3 && h->strategy));
  stats->emulated += h->emulates;
  return h->emulates;
}
