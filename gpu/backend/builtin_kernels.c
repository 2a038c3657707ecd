#include "gpu/backend/builtin_kernels.h"

#include <stdio.h>
#include <string.h>

static_assert((int)KERNEL_TRIANGULAR == (int)SHAPE_TRIANGULAR &&
                  (int)KERNEL_INT64 == (int)TYPE_INT64,
              "shapes and types are passed as they are");

static const struct {
  const char *name, *module;
  int typed;
} kernels[KERNEL_COUNT] = {
#define X(NAME, name, module, typed) [KERNEL_##NAME] = {#name, #module, typed},
    KERNELS(X)
#undef X
};

/* The image of a kernel's module in that precision, or nullptr. */
static const kernel_image *image_for(const card *c, kernel_id kernel, precision p) {
  char module[32];
  snprintf(module, sizeof module, "%s_%d", kernels[kernel].module, p);
  for (const kernel_image *image = kernel_images; image->code; image++)
    if (!strcmp(image->architecture, c->architecture) && !strcmp(image->module, module))
      return image;
  return nullptr;
}

bool builtin_suits(const card *c) { return image_for(c, KERNEL_PRODUCT, PRECISION_S) != nullptr; }

int builtin_typed_operands(kernel_id kernel) { return kernels[kernel].typed; }

static void load_module(device *d, const kernel_image *image, precision p) {
  void *module, *function;
  if (!DEVICE_CALL(d, module_load, &module, image->code))
    return;
  for (kernel_id k = 0; k < KERNEL_COUNT; k++)
    if (image_for(d->card, k, p) == image &&
        DEVICE_CALL(d, module_function, &function, module, kernels[k].name))
      d->card->kernels[k][p] = function;
}

void *builtin_load(device *d, kernel_id kernel, precision p) {
  card *c = d->card;
  if (!c->kernels[kernel][p]) {
    const kernel_image *image = image_for(c, kernel, p);
    pthread_mutex_lock(&c->loading);
    if (device_fail(d, image ? GPU_OK : GPU_NO_KERNELS, 0, "the built-in kernels") && image &&
        !c->kernels[kernel][p])
      load_module(d, image, p);
    pthread_mutex_unlock(&c->loading);
  }
  return d->status == GPU_OK ? c->kernels[kernel][p] : nullptr;
}

/* The matrix that a view stands for, or its plain transpose. */
static kernel_matrix matrix_of(const view *v, element_type type, bool transposed) {
  const bool swapped = (v->trans != TRANS_N) != transposed;
  return (kernel_matrix){.data = v->data,
                         .row_step = swapped ? v->ld : 1,
                         .column_step = swapped ? 1 : v->ld,
                         .stride = v->stride,
                         .rows = (int)(swapped ? v->cols : v->rows),
                         .cols = (int)(swapped ? v->rows : v->cols),
                         .type = (char)type,
                         .shape = (char)v->shape,
                         .upper = (char)(v->upper != swapped),
                         .unit = (char)v->unit,
                         .conjugated = (char)(v->trans == TRANS_C)};
}

static void launch(device *d, stream_role role, kernel_id kernel, precision p, int64_t blocks,
                   unsigned threads, kernel_arguments *arguments) {
  void *function = builtin_load(d, kernel, p), *queue = device_stream(d, role);
  /* HIP counts a grid's threads in 32 bits. */
  if (device_fail(d, blocks <= UINT32_MAX / threads ? GPU_OK : GPU_TOO_LARGE, 0, "launch"))
    DEVICE_CALL(d, launch, function, (unsigned)blocks, 1, 1, threads, 1, 1, 0, queue,
                (void *[]){arguments}, nullptr);
}

void builtin_run_blas(device *d, stream_role role, const blas_op *o) {
  /* c b^-1 is the transpose of (b^T)^-1 c^T. */
  const bool solves = o->kind == OP_SOLVE, turned = solves && o->b.shape != SHAPE_FULL;
  const element_type type = precision_type(o->precision);
  kernel_arguments arguments = {.a = matrix_of(turned ? &o->b : &o->a, type, turned),
                                .b = matrix_of(&o->b, type, true),
                                .c = matrix_of(&o->c, type, turned),
                                .alpha = {creal(o->alpha), cimag(o->alpha)},
                                .beta = {creal(o->beta), cimag(o->beta)},
                                .m = (int)(turned ? op_n(o) : op_m(o)),
                                .n = (int)(turned ? op_m(o) : op_n(o)),
                                .k = (int)op_k(o)};
  const int rows = precision_is_complex(o->precision) ? PRODUCT_COMPLEX_ROWS : PRODUCT_REAL_ROWS;
  const int64_t each = solves
                           ? ceil_div(arguments.n, SOLVE_COLUMNS)
                           : ceil_div(arguments.m, rows) * ceil_div(arguments.n, PRODUCT_COLUMNS);
  arguments.blocks = (int)min64(each, INT32_MAX);
  launch(d, role, solves ? KERNEL_SOLVE : KERNEL_PRODUCT, o->precision, arguments.blocks * o->batch,
         LEVEL3_THREADS, &arguments);
}

void builtin_run_kernel(device *d, stream_role role, const kernel_command *k) {
  kernel_arguments arguments = {.alpha = {creal(k->alpha), cimag(k->alpha)},
                                .beta = {creal(k->beta), cimag(k->beta)},
                                .m = k->m,
                                .blocks = k->blocks,
                                .lanes = k->lanes,
                                .mode = k->mode};
  for (int i = 0; i < KERNEL_OPERANDS; i++) { /* the first stands in for any that is not given */
    const view *v = &k->operands[view_is_empty(&k->operands[i]) ? 0 : i];
    arguments.operands[i] = matrix_of(v, v->type, false);
  }
  launch(d, role, k->kernel, k->precision, k->blocks * k->batch, KERNEL_THREADS, &arguments);
}
