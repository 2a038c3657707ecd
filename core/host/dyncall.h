/* Calling a function whose arguments are known only at run time.
 *
 * On x86-64 every BLAS argument but a real scalar by value takes one integer word, those scalars
 * take the first two vector registers, and a callee ignores whatever follows its own arguments. So
 * one prototype fits all. */
#pragma once

#include <stdint.h>

#if !defined(__x86_64__) || !defined(__linux__)
#error "OffBLAS supports Linux on x86-64 only"
#endif

enum { DYNCALL_WORDS = 24 };

/* The values of CBLAS's enums. */
enum {
  CBLAS_ROW_MAJOR = 101,
  CBLAS_COL_MAJOR = 102,
  CBLAS_NO_TRANS = 111, /* then T, C */
  CBLAS_UPPER = 121,    /* then lower */
  CBLAS_NON_UNIT = 131, /* then unit */
  CBLAS_LEFT = 141,     /* then right */
};

typedef struct {
  uint64_t words[DYNCALL_WORDS];
  double floats[2]; /* a float lies in the low half */
} dyncall_arguments;

#define DYNCALL_SIX(w, i)                                                                          \
  (w)[i], (w)[(i) + 1], (w)[(i) + 2], (w)[(i) + 3], (w)[(i) + 4], (w)[(i) + 5]

static inline int32_t dyncall(void *function, const dyncall_arguments *a) {
  return ((int32_t (*)(double, ...))function)(a->floats[0], a->floats[1], DYNCALL_SIX(a->words, 0),
                                              DYNCALL_SIX(a->words, 6), DYNCALL_SIX(a->words, 12),
                                              DYNCALL_SIX(a->words, 18));
}
