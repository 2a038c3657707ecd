/* cuSOLVER */
#include "core/host/resource_limits.h"
#include "gpu/backend/cuda.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_solver.h"
#include "gpu/queue/sonames.h"

#include <sys/mman.h>

enum { MOST_PINNED_WORKSPACE = 256 << 20 };

static int (*create)(void **), (*set_stream)(void *, void *), (*set_math)(void *, int);
static void *emulating_library; /* nullptr unless this version can emulate doubles */

static struct {
  int(*queries[FACTORISATIONS]) CUSOLVER_QUERY_PARAMETERS;
  int(*getrf) CUSOLVER_GETRF_PARAMETERS;
  int(*potrf) CUSOLVER_POTRF_PARAMETERS;
  int(*geqrf) CUSOLVER_GEQRF_PARAMETERS;
} routines[PRECISIONS];

static int(*geev_query) CUSOLVER_GEEV_QUERY_PARAMETERS;
static int(*geev) CUSOLVER_GEEV_PARAMETERS;
static void *geev_options; /* the defaults, which calls only read */

static void bind_geev(void *library) {
  int (*create_options)(void **);
  if (loader_bind(library, (wanted_symbol[]){{"cusolverDnCreateParams", &create_options},
                                             {"cusolverDnXgeev_bufferSize", &geev_query},
                                             {"cusolverDnXgeev", &geev},
                                             {}}) ||
      create_options(&geev_options))
    geev_options = nullptr;
}

static bool has_geev(void) { return geev_options != nullptr; }

static bool bind(void *library) {
  bind_geev(library);
  if (cuda_emulate(library, "cusolverDn", nullptr, 0, false) &&
      !loader_bind(library, (wanted_symbol[]){{"cusolverDnSetMathMode", &set_math}, {}}))
    emulating_library = library;
  for (precision p = 0; p < PRECISIONS; p++)
    if (loader_bind_precision(
            library, "SDCZ" [p], (wanted_symbol[]) {
              {"cusolverDn%cgetrf_bufferSize", &routines[p].queries[FACTOR_GETRF]},
                  {"cusolverDn%cpotrf_bufferSize", &routines[p].queries[FACTOR_POTRF]},
                  {"cusolverDn%cgeqrf_bufferSize", &routines[p].queries[FACTOR_GEQRF]},
                  {"cusolverDn%cgetrf", &routines[p].getrf},
                  {"cusolverDn%cpotrf", &routines[p].potrf},
                  {"cusolverDn%cgeqrf", &routines[p].geqrf}, {}
            }))
      return false;
  return !loader_bind(
      library,
      (wanted_symbol[]){{"cusolverDnCreate", &create}, {"cusolverDnSetStream", &set_stream}, {}});
}

/* This comes before the workspace is asked for, whose size may depend on it. */
static bool follow_emulation(device *d) {
  const emulation wanted = d->emulator.wanted;
  if (!emulating_library || wanted == d->emulator.in_solver)
    return true;
  const bool is_set = wanted ? cuda_emulate(emulating_library, "cusolverDn", d->solver.handle,
                                            CUDA_SOLVER_EMULATED, wanted == EMULATION_ALWAYS)
                             : !set_math(d->solver.handle, CUDA_SOLVER_DEFAULT);
  if (is_set)
    d->emulator.in_solver = wanted;
  return solver_check(d, is_set ? 0 : -1, "the solver's math mode");
}

static bool attach(device *d) {
  blas_context *s = &d->solver;
  void *made;
  if (!s->handle && solver_check(d, create(&made), "the solver's handle"))
    s->handle = made;
  s->is_ready =
      s->is_ready ||
      (s->handle && solver_check(d, set_stream(s->handle, device_stream(d, STREAM_COMPUTE)),
                                 "the solver's stream"));
  return s->is_ready && follow_emulation(d);
}

static const int types[PRECISIONS] = {CUDA_REAL_32, CUDA_REAL_64, CUDA_COMPLEX_32, CUDA_COMPLEX_64};

#define GEEV_OPERANDS(c, type)                                                                     \
  geev_options, CUDA_NO_VECTORS, (c)->ldvr ? CUDA_VECTORS : CUDA_NO_VECTORS, (c)->n, type, (c)->a, \
      (c)->lda, type, (c)->tau, type, nullptr, 1, type, (c)->ldvr ? (c)->vr : nullptr,             \
      max64((c)->ldvr, 1), type

static int query(void *handle, factor_call *c) {
  size_t bytes = 0;
  int length = 0;
  const int code =
      c->routine == FACTOR_GEEV
          ? geev_query(handle, GEEV_OPERANDS(c, types[c->precision]), &bytes, &c->host_bytes)
          : routines[c->precision].queries[c->routine](
                handle, c->routine == FACTOR_POTRF ? c->uplo : c->m, c->n, c->a, c->lda, &length);
  c->work_length = length + ceil_div((int64_t)bytes, precision_size(c->precision));
  return code;
}

/* Part of it runs on the host, and is faster if its workspace there is pinned. That must last until
 * the stream is done. */
static int run_geev(device *d, const factor_call *c) {
  const size_t bytes = c->host_bytes + 1;
  void *host = limits_map((int64_t)bytes);
  if (!host)
    return CUDA_SOLVER_NO_MEMORY;
  const bool is_pinned =
      bytes <= MOST_PINNED_WORKSPACE && !d->vendor->calls->pin(host, bytes, RUNTIME_PIN_PORTABLE);
  const int code =
      geev(d->solver.handle, GEEV_OPERANDS(c, types[c->precision]), c->work,
           (size_t)(c->work_length * precision_size(c->precision)), host, c->host_bytes, c->info);
  DEVICE_CALL(d, stream_finish, d->streams[STREAM_COMPUTE].handle);
  if (is_pinned)
    DEVICE_CALL(d, unpin, host);
  munmap(host, bytes);
  return code;
}

static int factor(device *d, const factor_call *c) {
  if (c->routine == FACTOR_GEEV)
    return run_geev(d, c);
  if (c->routine == FACTOR_GETRF)
    return routines[c->precision].getrf(d->solver.handle, c->m, c->n, c->a, c->lda, c->work,
                                        c->ipiv, c->info);
  if (c->routine == FACTOR_POTRF)
    return routines[c->precision].potrf(d->solver.handle, c->uplo, c->n, c->a, c->lda, c->work,
                                        (int)c->work_length, c->info);
  return routines[c->precision].geqrf(d->solver.handle, c->m, c->n, c->a, c->lda, c->tau, c->work,
                                      (int)c->work_length, c->info);
}

const vendor_solver solver_cuda = {.files = (const char *const[]){CUDA_SOLVER_FILES, nullptr},
                                   .out_of_memory = CUDA_SOLVER_NO_MEMORY,
                                   .bind = bind,
                                   .has_geev = has_geev,
                                   .attach = attach,
                                   .query = query,
                                   .factor = factor};
