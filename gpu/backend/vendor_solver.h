/* cuSOLVER and rocSOLVER, which are loaded on first need. */
#pragma once

#include "core/ops/lapack_op.h"
#include "gpu/backend/device.h"

/* A task whose views and pivots are in device memory, for one vendor routine. An SVD's a is tall,
 * and its vt receives V itself. */
typedef struct {
  task task;
  char *info, *spare; /* an int, and room for as many reals as a has rows */
  bool wants_vectors;
  int64_t budget; /* for the arena and the workspace together */
} solver_call;

/* A routine's names for real and complex data, and its arguments after the handle, a letter each:
 *   m n k  rows and columns of a, and the number of values    M N  rows and columns of b
 *   Aa Bb  a matrix and its leading dimension                 p v  the pivots, the values
 *   u t s  uplo, trans, side                                  j f  the job, the form
 *   w l L  the workspace, its length, and where that goes     i e  info, spare */
typedef struct {
  const char *real, *complex_name, *arguments, *query_arguments;
} solver_routine;

struct vendor_solver {
  const char *const *files;
  const char *name_format; /* of the precision's letter, the routine, and any query's suffix */
  int no_vectors, vectors, first_form, out_of_memory;
  /* Sets the device's `solver` handle. */
  bool (*attach)(device *d, void *library);
  solver_routine routines[TASK_KINDS];
  void (*svd)(device *d, void *library, const solver_call *call); /* NULL if none is accurate */
};

/* False, with the device's status set, if it cannot run such a task. */
bool solver_prepare(device *d, task_kind kind);

/* Queues getrf, getrs, potrf, geqrf, orgqr, ormqr, syevd, sygvd or an SVD on STREAM_COMPUTE. */
void solver_run(device *d, const solver_call *call);

/* For the vendors' own parts. */
bool solver_check(device *d, int code, const char *what);
bool solver_reserve(device *d, const solver_call *call, int64_t bytes);
