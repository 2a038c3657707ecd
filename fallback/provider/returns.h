/* Fortran compilers differ in how a function returns a COMPLEX or a REAL. A program that links us
 * expects gfortran's way, whichever library we find for it. */
#pragma once

#include "fallback/provider/provider.h"

typedef enum {
  RETURN_USUAL,
  RETURN_SINGLE_BY_ADDRESS, /* a COMPLEX, through a hidden first argument, as from MKL or f2c */
  RETURN_DOUBLE_BY_ADDRESS, /* the same for a DOUBLE COMPLEX */
  RETURN_WIDENED,           /* a REAL as a double, as from f2c */
} return_style;

/* Tries the provider's function for that symbol, if it is one that may differ. */
return_style returns_probe(const provider *p, const symbol *s, void *function);

/* Calls such a function, which has at most six arguments, and puts its result where gfortran would.
 */
void returns_convert(return_style style, void *function, const uint64_t words[6],
                     scalar registers[2]);
