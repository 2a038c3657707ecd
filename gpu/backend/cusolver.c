/* cuSOLVER */
#include "gpu/backend/cuda.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_solver.h"

#include <stdlib.h>

/* cuSOLVER's own cuBLAS handle follows the variables that lower precision, and we
 * cannot reach it. */
static bool attach(device *d, void *library) {
  int (*create)(void **), (*set_stream)(void *, void *), (*create_parameters)(void **);
  const wanted_symbol symbols[] = {{"cusolverDnCreate", &create},
                                   {"cusolverDnSetStream", &set_stream},
                                   {"cusolverDnCreateParams", &create_parameters},
                                   {0}};
  if (cuda_precision_is_overridden())
    return false;
  return d->solver_parameters ||
         (!loader_bind(library, symbols) &&
          (d->solver || solver_check(d, create(&d->solver), "the solver's handle")) &&
          solver_check(d, set_stream(d->solver, d->streams[STREAM_COMPUTE].handle),
                       "the solver's stream") &&
          solver_check(d, create_parameters(&d->solver_parameters), "the solver's parameters"));
}

#define SVD_PARAMETERS                                                                             \
  void *, void *, int, int, int64_t, int64_t, int, void *, int64_t, int, void *, int, void *,      \
      int64_t, int, void *, int64_t, int

/* The polar method is ten times as fast as gesvd. It perturbs a matrix that is nearly
 * rank-deficient, which would change the rank that a program finds, but it says when it has. */
static void svd(device *d, void *library, const solver_call *call) {
  static const int types[] = {CUDA_REAL_32, CUDA_REAL_64, CUDA_COMPLEX_32, CUDA_COMPLEX_64};
  int (*measure)(SVD_PARAMETERS, size_t *, size_t *);
  int (*run)(SVD_PARAMETERS, void *, size_t, void *, size_t, void *, double *);
  const wanted_symbol symbols[] = {
      {"cusolverDnXgesvdp_bufferSize", &measure}, {"cusolverDnXgesvdp", &run}, {0}};
  const task *t = &call->task;
  const int type = types[t->precision], real = types[precision_is_double(t->precision)];
#define SVD_ARGUMENTS                                                                              \
  d->solver, d->solver_parameters, call->wants_vectors, t->u.cols == t->a.cols, t->a.rows,         \
      t->a.cols, type, t->a.data, t->a.ld, real, t->values.data, type, t->u.data, t->u.ld, type,   \
      t->vt.data, t->vt.ld, type
  size_t on_device = 0, on_host = 0;
  if (!solver_check(
          d, loader_bind(library, symbols) ? -1 : measure(SVD_ARGUMENTS, &on_device, &on_host),
          "gesvdp") ||
      !solver_reserve(d, call, (int64_t)on_device))
    return;
  void *host = malloc(on_host + 1);
  double perturbation = 0;
  if (host)
    solver_check(
        d,
        run(SVD_ARGUMENTS, d->workspace.base, on_device, host, on_host, call->info, &perturbation),
        "gesvdp");
  DEVICE_CALL(d, stream_finish, d->streams[STREAM_COMPUTE].handle);
  device_fail(d, !host ? GPU_NO_MEMORY : perturbation != 0 ? GPU_UNSUITED : GPU_OK, 0, "gesvdp");
  free(host);
}

const vendor_solver solver_cuda = {
    .files = (const char *const[]){"libcusolver.so.12", "libcusolver.so.11", NULL},
    .name_format = "cusolverDn%c%s%s",
    .no_vectors = 0,
    .vectors = 1,
    .first_form = 1,
    .out_of_memory = 2,
    .attach = attach,
    .routines = {[TASK_GETRF] = {"getrf", "getrf", "mnAawpi", "mnAaL"},
                 [TASK_GETRS] = {"getrs", "getrs", "tnNAapBbi", NULL},
                 [TASK_POTRF] = {"potrf", "potrf", "unAawli", "unAaL"},
                 [TASK_GEQRF] = {"geqrf", "geqrf", "mnAavwli", "mnAaL"},
                 [TASK_ORGQR] = {"orgqr", "ungqr", "mnkAavwli", "mnkAavL"},
                 [TASK_ORMQR] = {"ormqr", "unmqr", "stMNkAavBbwli", "stMNkAavBbL"},
                 [TASK_SYEV] = {"syevd", "heevd", "junAavwli", "junAavL"},
                 [TASK_SYGV] = {"sygvd", "hegvd", "fjunAaBbvwli", "fjunAaBbvL"}},
    .svd = svd,
};
