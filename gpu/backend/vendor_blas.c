#include "gpu/backend/vendor_blas.h"
#include "gpu/backend/loader.h"

#include <pthread.h>
#include <stdio.h>

typedef int gemm_call GEMM_PARAMETERS;
typedef int gemm_batch_call GEMM_BATCH_PARAMETERS;
typedef int symm_call SYMM_PARAMETERS;
typedef int trmm_call TRMM_PARAMETERS;
typedef int trsm_call TRSM_PARAMETERS;

static void *library, *routines[BLAS_CALLS][PRECISIONS];
static int (*create)(void **), (*set_stream)(void *, void *),
    (*set_workspace)(void *, void *, size_t);
static int passed_over; /* sonames */

static const char *load(const vendor *v, void *runtime) {
  const vendor_blas *blas = &v->blas;
  passed_over = v->too_new ? v->too_new() : 0;
  library = loader_open(blas->files + passed_over, runtime);
  const char *missing = library ? nullptr : blas->files[passed_over];
  for (blas_call call = 0; call < BLAS_CALLS; call++)
    for (precision p = call == BLAS_HEMM ? PRECISION_C : PRECISION_S; p < PRECISIONS && !missing;
         p++)
      missing =
          loader_bind_precision(library, blas->letters[p],
                                (wanted_symbol[]){{blas->names[call], &routines[call][p]}, {}});
  return missing ? missing
                 : loader_bind(library, (wanted_symbol[]){{blas->create, &create},
                                                          {blas->set_stream, &set_stream},
                                                          {blas->set_workspace, &set_workspace},
                                                          {}});
}

const char *vendor_blas_load(const vendor *v, void *runtime) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static char missing[64];
  static bool is_tried;
  pthread_mutex_lock(&lock);
  const char *name = is_tried ? nullptr : load(v, runtime);
  if (name)
    snprintf(missing, sizeof missing, "%s", name);
  is_tried = true;
  pthread_mutex_unlock(&lock);
  return *missing ? missing : nullptr;
}

static bool check(device *d, int code, const char *what) {
  const gpu_status failure = code == d->vendor->blas.out_of_memory ? GPU_NO_MEMORY : GPU_FAULT;
  return device_fail(d, code ? failure : GPU_OK, code, what);
}

void *vendor_blas_library(void) { return library; }

int vendor_blas_passed_over(void) { return passed_over; }

bool vendor_blas_suits(const card *c) {
  return !c->vendor->blas.suits || c->vendor->blas.suits(library, c->architecture);
}

void *vendor_blas_prepare(device *d, blas_context *context, stream_role role) {
  if (context->is_ready)
    return context->handle;
  void *made, *queue = device_stream(d, role);
  if (!queue)
    return nullptr;
  if (!context->handle && check(d, create(&made), "the BLAS handle"))
    context->handle = made;
  context->is_ready =
      context->handle && check(d, set_stream(context->handle, queue), "the BLAS stream") &&
      check(d, d->vendor->blas.configure(library, context->handle) ? 0 : -1, "the BLAS math mode");
  return context->is_ready ? context->handle : nullptr;
}

void *vendor_blas_handle(device *d, stream_role role) {
  return vendor_blas_prepare(d, &d->streams[role].blas, role);
}

/* In this order, since cuBLAS forgets its workspace when it is given a stream. */
bool vendor_blas_equip(device *d, void *handle, stream_role role, buffer workspace) {
  void *queue = device_stream(d, role);
  return queue && check(d, set_stream(handle, queue), "the BLAS stream") &&
         check(d, set_workspace(handle, workspace.base, (size_t)workspace.bytes),
               "the BLAS workspace");
}

static int run_gemm(const device *d, void *handle, const blas_op *o, const scalar *alpha,
                    const scalar *beta) {
  const int *trans = d->vendor->blas.trans;
  const view *a = &o->a, *b = &o->b, *c = &o->c;
  const int m = (int)op_m(o), n = (int)op_n(o), k = (int)op_k(o);
  if (o->batch == 1)
    return ((gemm_call *)routines[BLAS_GEMM][o->precision])(
        handle, trans[a->trans], trans[b->trans], m, n, k, alpha, a->data, (int)a->ld, b->data,
        (int)b->ld, beta, c->data, (int)c->ld);
  return ((gemm_batch_call *)routines[BLAS_GEMM_BATCH][o->precision])(
      handle, trans[a->trans], trans[b->trans], m, n, k, alpha, a->data, (int)a->ld, a->stride,
      b->data, (int)b->ld, b->stride, beta, c->data, (int)c->ld, c->stride, (int)o->batch);
}

static int run_shaped(const device *d, void *handle, const blas_op *o, const scalar *alpha,
                      const scalar *beta) {
  const vendor_blas *v = &d->vendor->blas;
  const view *a = op_shaped_factor(o), *b = op_full_factor(o), *c = &o->c;
  const int side = a == &o->a ? v->left : v->right, uplo = a->upper ? v->upper : v->lower;
  const int trans = v->trans[a->trans], diag = a->unit ? v->unit : v->non_unit;
  const int m = (int)op_m(o), n = (int)op_n(o);
  if (o->kind == OP_SOLVE)
    return ((trsm_call *)routines[BLAS_TRSM][o->precision])(
        handle, side, uplo, trans, diag, m, n, alpha, a->data, (int)a->ld, c->data, (int)c->ld);
  if (a->shape == SHAPE_TRIANGULAR)
    return ((trmm_call *)routines[BLAS_TRMM][o->precision])(handle, side, uplo, trans, diag, m, n,
                                                            alpha, a->data, (int)a->ld, b->data,
                                                            (int)b->ld, c->data, (int)c->ld);
  return ((symm_call *)routines[a->shape == SHAPE_HERMITIAN ? BLAS_HEMM : BLAS_SYMM][o->precision])(
      handle, side, uplo, m, n, alpha, a->data, (int)a->ld, b->data, (int)b->ld, beta, c->data,
      (int)c->ld);
}

void vendor_blas_run_with(device *d, void *handle, const blas_op *o) {
  /* The libraries read complex scalars as aligned pairs. */
  alignas(16) const scalar alpha = scalar_of(o->precision, o->alpha);
  alignas(16) const scalar beta = scalar_of(o->precision, o->beta);
  if (!op_shaped_factor(o)) {
    check(d, run_gemm(d, handle, o, &alpha, &beta), "gemm");
    return;
  }
  for (int64_t member = 0; member < o->batch && d->status == GPU_OK; member++) {
    const blas_op one = op_members(*o, member, 1);
    check(d, run_shaped(d, handle, &one, &alpha, &beta), "a level-3 routine");
  }
}

void vendor_blas_run(device *d, stream_role role, const blas_op *o) {
  void *handle = vendor_blas_handle(d, role);
  if (handle)
    vendor_blas_run_with(d, handle, o);
}
