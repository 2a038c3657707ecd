/* rocSOLVER, which works through a handle of rocBLAS's. Left to itself, that would grow a workspace
 * and keep it, so it is given ours. */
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

static int (*start_query)(void *), (*stop_query)(void *, size_t *);

static bool bind(void *library) {
  for (precision p = 0; p < PRECISIONS; p++)
    if (loader_bind_precision(
            library, "sdcz" [p], (wanted_symbol[]) {
              {"rocsolver_%cgetrf", &routines[p].getrf}, {"rocsolver_%cpotrf", &routines[p].potrf},
                  {"rocsolver_%cgeqrf", &routines[p].geqrf}, {}
            }))
      return false;
  return !loader_bind(vendor_blas_library(),
                      (wanted_symbol[]){{"rocblas_start_device_memory_size_query", &start_query},
                                        {"rocblas_stop_device_memory_size_query", &stop_query},
                                        {}});
}

static bool attach(device *d) {
  return vendor_blas_prepare(d, &d->solver, STREAM_COMPUTE) != nullptr;
}

static int run(void *handle, const factor_call *c) {
  if (c->routine == FACTOR_GETRF)
    return routines[c->precision].getrf(handle, c->m, c->n, c->a, c->lda, c->ipiv, c->info);
  if (c->routine == FACTOR_POTRF)
    return routines[c->precision].potrf(handle, c->uplo, c->n, c->a, c->lda, c->info);
  return routines[c->precision].geqrf(handle, c->m, c->n, c->a, c->lda, c->tau);
}

/* Between these two calls a routine only says what it needs. An empty workspace would count as
 * none. */
static int query(void *handle, factor_call *c) {
  size_t bytes = 0;
  const int started = start_query(handle), code = started ? started : run(handle, c);
  const int stopped = stop_query(handle, &bytes);
  c->work_length = (int64_t)bytes / precision_size(c->precision) + 1;
  return code && code != HIP_SIZE_INCREASED && code != HIP_SIZE_UNCHANGED ? code : stopped;
}

static int factor(device *d, const factor_call *c) {
  const buffer workspace = {c->work, c->work_length * precision_size(c->precision)};
  return vendor_blas_equip(d, d->solver.handle, STREAM_COMPUTE, workspace)
             ? run(d->solver.handle, c)
             : 0;
}

const vendor_solver solver_hip = {.files = (const char *const[]){HIP_SOLVER_FILES, nullptr},
                                  .out_of_memory = HIP_NO_MEMORY,
                                  .bind = bind,
                                  .attach = attach,
                                  .query = query,
                                  .factor = factor};
