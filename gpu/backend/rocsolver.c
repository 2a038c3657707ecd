/* rocSOLVER, which shares rocBLAS's handle and takes its workspace from there. */
#include "gpu/backend/hip.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_blas.h"
#include "gpu/backend/vendor_solver.h"
#include "gpu/queue/sonames.h"

static struct {
  int(*getrf) ROCSOLVER_GETRF_PARAMETERS;
  int(*potrf) ROCSOLVER_POTRF_PARAMETERS;
  int(*geqrf) ROCSOLVER_GEQRF_PARAMETERS;
} routines[PRECISIONS];

static bool bind(void *library) {
  for (precision p = 0; p < PRECISIONS; p++)
    if (loader_bind_precision(
            library, "sdcz" [p], (wanted_symbol[]) {
              {"rocsolver_%cgetrf", &routines[p].getrf}, {"rocsolver_%cpotrf", &routines[p].potrf},
                  {"rocsolver_%cgeqrf", &routines[p].geqrf}, {}
            }))
      return false;
  return true;
}

static bool attach(device *d) {
  d->solver = vendor_blas_handle(d, STREAM_COMPUTE);
  return d->solver != nullptr;
}

static int factor(device *d, const factor_call *c) {
  void *handle = d->solver;
  if (c->routine == FACTOR_GETRF)
    return routines[c->precision].getrf(handle, c->m, c->n, c->a, c->lda, c->ipiv, c->info);
  if (c->routine == FACTOR_POTRF)
    return routines[c->precision].potrf(handle, c->uplo, c->n, c->a, c->lda, c->info);
  return routines[c->precision].geqrf(handle, c->m, c->n, c->a, c->lda, c->tau);
}

const vendor_solver solver_hip = {.files = (const char *const[]){HIP_SOLVER_FILES, nullptr},
                                  .out_of_memory = HIP_SOLVER_NO_MEMORY,
                                  .bind = bind,
                                  .attach = attach,
                                  .factor = factor};
