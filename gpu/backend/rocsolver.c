/* rocSOLVER, which shares rocBLAS's handle and takes no workspace. */
#include "gpu/backend/vendor_blas.h"
#include "gpu/backend/vendor_solver.h"

static bool attach(device *d, void *library) {
  (void)library;
  d->solver = vendor_blas_handle(d, STREAM_COMPUTE);
  return d->solver != NULL;
}

const vendor_solver solver_hip = {
    .files = (const char *const[]){"librocsolver.so.0", NULL},
    .name_format = "rocsolver_%c%s%s",
    .no_vectors = 213,
    .vectors = 211,
    .first_form = 221,
    .out_of_memory = 5,
    .attach = attach,
    .routines = {[TASK_GETRF] = {"getrf", "getrf", "mnAapi", NULL},
                 [TASK_GETRS] = {"getrs", "getrs", "tnNAapBb", NULL},
                 [TASK_POTRF] = {"potrf", "potrf", "unAai", NULL},
                 [TASK_GEQRF] = {"geqrf", "geqrf", "mnAav", NULL},
                 [TASK_ORGQR] = {"orgqr", "ungqr", "mnkAav", NULL},
                 [TASK_ORMQR] = {"ormqr", "unmqr", "stMNkAavBb", NULL},
                 [TASK_SYEV] = {"syevd", "heevd", "junAavei", NULL},
                 [TASK_SYGV] = {"sygvd", "hegvd", "fjunAaBbvei", NULL}},
    .svd = NULL, /* its gesdd goes through A^H A, and so loses half the digits */
};
