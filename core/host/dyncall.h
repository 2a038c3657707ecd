/* Calling a function whose arguments are known only at run time.
 *
 * On x86-64 and on aarch64 every BLAS argument but a real scalar by value takes one integer word,
 * those scalars take the first two vector registers, and a callee ignores whatever follows its own
 * arguments. So one prototype fits all. */
#pragma once

#include <stdint.h>

enum { DYNCALL_WORDS = 32 };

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

#define DYNCALL_FOUR(w) (w)[0], (w)[1], (w)[2], (w)[3]
#define DYNCALL_SIXTEEN(w)                                                                         \
  DYNCALL_FOUR(w), DYNCALL_FOUR(w + 4), DYNCALL_FOUR(w + 8), DYNCALL_FOUR(w + 12)

static inline int32_t dyncall(void *function, const dyncall_arguments *a) {
  return ((int32_t (*)(double, ...))function)(a->floats[0], a->floats[1], DYNCALL_SIXTEEN(a->words),
                                              DYNCALL_SIXTEEN(a->words + 16));
}
