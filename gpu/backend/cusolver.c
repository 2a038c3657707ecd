/* cuSOLVER */
#include "gpu/backend/cuda.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_solver.h"
#include "gpu/queue/sonames.h"

static int (*create)(void **), (*set_stream)(void *, void *);

static struct {
  int(*queries[FACTORISATIONS]) CUSOLVER_QUERY_PARAMETERS;
  int(*getrf) CUSOLVER_GETRF_PARAMETERS;
  int(*potrf) CUSOLVER_POTRF_PARAMETERS;
  int(*geqrf) CUSOLVER_GEQRF_PARAMETERS;
} routines[PRECISIONS];

static bool bind(void *library) {
  for (precision p = 0; p < PRECISIONS; p++)
    if (loader_bind_precision(
            library, "SDCZ" [p], (wanted_symbol[]) {
              {"cusolverDn%cgetrf_bufferSize", &routines[p].queries[FACTOR_GETRF]},
                  {"cusolverDn%cpotrf_bufferSize", &routines[p].queries[FACTOR_POTRF]},
                  {"cusolverDn%cgeqrf_bufferSize", &routines[p].queries[FACTOR_GEQRF]},
                  {"cusolverDn%cgetrf", &routines[p].getrf},
                  {"cusolverDn%cpotrf", &routines[p].potrf},
                  {"cusolverDn%cgeqrf", &routines[p].geqrf}, {0}
            }))
      return false;
  return !loader_bind(
      library,
      (wanted_symbol[]){{"cusolverDnCreate", &create}, {"cusolverDnSetStream", &set_stream}, {0}});
}

static bool attach(device *d) {
  void *made;
  if (!d->solver && solver_check(d, create(&made), "the solver's handle"))
    d->solver = made;
  return d->solver && solver_check(d, set_stream(d->solver, device_stream(d, STREAM_COMPUTE)),
                                   "the solver's stream");
}

static int query(void *handle, factor_call *c) {
  return routines[c->precision].queries[c->routine](
      handle, c->routine == FACTOR_POTRF ? c->uplo : c->m, c->n, c->a, c->lda, &c->work_length);
}

static int factor(void *handle, const factor_call *c) {
  if (c->routine == FACTOR_GETRF)
    return routines[c->precision].getrf(handle, c->m, c->n, c->a, c->lda, c->work, c->ipiv,
                                        c->info);
  if (c->routine == FACTOR_POTRF)
    return routines[c->precision].potrf(handle, c->uplo, c->n, c->a, c->lda, c->work,
                                        c->work_length, c->info);
  return routines[c->precision].geqrf(handle, c->m, c->n, c->a, c->lda, c->tau, c->work,
                                      c->work_length, c->info);
}

const vendor_solver solver_cuda = {.files = (const char *const[]){CUDA_SOLVER_FILES, NULL},
                                   .out_of_memory = CUDA_SOLVER_NO_MEMORY,
                                   .bind = bind,
                                   .attach = attach,
                                   .query = query,
                                   .factor = factor};
