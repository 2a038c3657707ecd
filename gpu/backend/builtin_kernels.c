#include "gpu/backend/builtin_kernels.h"
#include "gpu/kernels/arguments.h"

#include <string.h>

_Static_assert((int)KERNEL_TRIANGULAR == (int)SHAPE_TRIANGULAR, "shapes are passed as they are");

typedef struct {
  const char *architecture;
  int64_t precision;
  const void *code;
} kernel_image;

extern const kernel_image kernel_images[];

static const void *code_for(const device *d, precision p) {
  const kernel_image *packed_tile = kernel_images;
  while (packed_tile->code &&
         (strcmp(packed_tile->architecture, d->architecture) != 0 || packed_tile->precision != p))
    packed_tile++;
  return packed_tile->code;
}

bool builtin_suits(const device *d) { return code_for(d, PRECISION_S) != NULL; }

bool builtin_load(device *d, precision p) {
  void **module = &d->modules[p], **kernels = d->kernels[p];
  return kernels[OP_SOLVE] ||
         ((*module || DEVICE_CALL(d, module_load, module, code_for(d, p))) &&
          DEVICE_CALL(d, module_function, &kernels[OP_PRODUCT], *module, "product") &&
          DEVICE_CALL(d, module_function, &kernels[OP_SOLVE], *module, "solve"));
}

/* The matrix that a view stands for, or its plain transpose. */
static kernel_matrix matrix_of(const view *v, bool transposed) {
  const bool swapped = (v->trans != TRANS_N) != transposed;
  return (kernel_matrix){.data = v->data,
                         .row_step = swapped ? v->ld : 1,
                         .column_step = swapped ? 1 : v->ld,
                         .stride = v->stride,
                         .shape = v->shape,
                         .upper = v->upper != swapped,
                         .unit = v->unit,
                         .conjugated = v->trans == TRANS_C};
}

void builtin_run(device *d, stream_role role, const blas_op *o) {
  /* c b^-1 is the transpose of (b^T)^-1 c^T. */
  const bool solves = o->kind == OP_SOLVE, turned = solves && o->b.shape != SHAPE_FULL;
  kernel_arguments arguments = {.a = matrix_of(turned ? &o->b : &o->a, turned),
                                .b = matrix_of(&o->b, true),
                                .c = matrix_of(&o->c, turned),
                                .alpha = {creal(o->alpha), cimag(o->alpha)},
                                .beta = {creal(o->beta), cimag(o->beta)},
                                .m = (int)(turned ? op_n(o) : op_m(o)),
                                .n = (int)(turned ? op_m(o) : op_n(o)),
                                .k = (int)op_k(o),
                                .batch = (int)o->batch};
  const int rows = precision_is_complex(o->precision) ? PRODUCT_COMPLEX_ROWS : PRODUCT_REAL_ROWS;
  const int64_t each = solves
                           ? ceil_div(arguments.n, SOLVE_COLUMNS)
                           : ceil_div(arguments.m, rows) * ceil_div(arguments.n, PRODUCT_COLUMNS);
  DEVICE_CALL(d, launch, d->kernels[o->precision][o->kind], (unsigned)(each * o->batch), 1, 1,
              KERNEL_THREADS, 1, 1, 0, d->streams[role].handle, (void *[]){&arguments}, NULL);
}
