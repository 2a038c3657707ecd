/* The names that OffBLAS takes. tools/generate_entries.py writes the two tables. */
#pragma once

#include "entry_counts.h"

#include <stdint.h>

typedef enum { CONVENTION_FORTRAN, CONVENTION_CBLAS, CONVENTION_OFFBLAS } convention;

typedef struct {
  char prefix[16], suffix[8];
  bool upper_case, suggests_64;
  convention convention;
} spelling;

typedef struct {
  char name[48];
  uint32_t hash;      /* as in an ELF object's GNU hash table */
  uint16_t signature; /* the shim's index of its arguments */
  uint8_t spelling;
} symbol;

extern const spelling spellings[SPELLINGS];
/* The first WRAPPED_SYMBOLS are those that we may serve. The rest are exported only to be passed
 * on. */
extern const symbol symbols[SYMBOLS];
