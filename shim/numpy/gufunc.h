/* NumPy's generalised ufuncs, as their inner loops see them. A loop gets a stack: so many members,
 * whose operands have the core dimensions that the ufunc's signature names. */
#pragma once

#include "core/ops/blas_op.h"
#include "core/ops/lapack_op.h"

enum { GUFUNC_OPERANDS = 7 };

/* `dimensions` has the members, then each name of the signature once. `steps` has the bytes from
 * one member to the next for each operand, then those along each operand's core dimensions. */
typedef void loop_function(char **operands, const intptr_t *dimensions, const intptr_t *steps,
                           void *data);

/* One call of a loop, as a value. */
typedef struct stack {
  precision precision;
  int64_t count;
  view operands[GUFUNC_OPERANDS]; /* a vector is one column, and a scalar is 1 x 1 */
  blas_op product;                /* for matmul */
  lapack_op op;                   /* for all others */
  bool is_unsuited;
  /* Outputs of the op that are no operand of the loop. Their memory is found later. */
  view *scratch[2];
  /* Makes one member's operands of those. May be nullptr. */
  void (*finish)(const struct stack *, int64_t member);
} stack;

typedef struct {
  const char *name, *signature;
  const char *types;   /* of the operands: T for the loop's own, R for its real part, I for int */
  const char *routine; /* under which it is reported, for real and for complex numbers */
  const char *complex_routine;
  void (*decode)(stack *);
  /* Before NumPy 2.1 a signature had no p, which is the smaller of m and n. There was a ufunc for
   * wide matrices, named here, and one for tall ones. The two share their loops. */
  const char *old_name, *old_signature;
} gufunc;

/* matmul, and then those of numpy.linalg. The last has no name.
 */
extern const gufunc gufuncs[];

element_type gufunc_type(const gufunc *g, int operand, precision p);

/* How many different names its signature has, apart from p. */
int gufunc_sizes(const gufunc *g);

/* False if an operand is empty, or is not a matrix in the sense of BLAS, or its transpose. */
bool gufunc_read(stack *s, const gufunc *g, char **operands, const intptr_t *dimensions,
                 const intptr_t *steps);
