/* Running an op on a CPU provider. */
#pragma once

#include "fallback/provider/provider.h"

/* Whether the provider has the routines for the op, and for every step of a plan of it. */
bool fallback_can_run(const provider *p, const blas_op *o);

/* The largest dimension or leading dimension that the provider's integers hold. */
static inline int64_t fallback_limit(const provider *p) {
  return p->bits == 64 ? INT64_MAX : INT32_MAX;
}

/* Runs each member in turn. All dimensions are within the limit, and so is the leading dimension of
 * any view that has more than one column. */
void fallback_run(const provider *p, const blas_op *o);
