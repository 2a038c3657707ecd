/* Products of elementary reflectors, Q = H1 H2 ... Hk, applied a block at a time as I - V T V^H. */
#pragma once

#include "gpu/lapack/checks.h"

struct reflectors {
  view v;        /* with its ones and zeros, and padded with zeros to a whole number of blocks */
  view t;        /* each block's triangle, side by side */
  int64_t count; /* may be 0, for Q = I */
};
typedef struct reflectors reflectors;

/* From vectors that lie below the diagonal of `a`, as LAPACK keeps them. Neither is needed after.
 */
reflectors reflectors_from(lapack_job *j, view a, view tau);
reflectors reflectors_in_blocks(lapack_job *j, view a, view tau, int64_t width);
void reflectors_free(lapack_job *j, const reflectors *q);

/* c = Q c, or Q^H c. */
void apply_reflectors(lapack_job *j, const reflectors *q, bool is_adjoint, view c);
/* The same, checked: the opposite product must undo it. */
void apply_checked(lapack_job *j, const reflectors *q, bool is_adjoint, view c);

/* A new matrix that holds the first columns of Q, checked. */
view form_q(lapack_job *j, const reflectors *q, int64_t cols);
