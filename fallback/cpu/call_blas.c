#include "fallback/cpu/call_blas.h"
#include "core/host/dyncall.h"

#include <string.h>

/* A call to a provider, built one argument at a time. */
typedef struct {
  dyncall_arguments arguments;
  int64_t cells[DYNCALL_WORDS]; /* Fortran's arguments, which read the same as either width */
  scalar scalars[2];
  int words, scalar_count;
  bool fortran;
  precision precision;
} request;

static void put_word(request *r, uint64_t word) { r->arguments.words[r->words++] = word; }

static void put_integer(request *r, int64_t value) {
  r->cells[r->words] = value;
  put_word(r, r->fortran ? (uintptr_t)&r->cells[r->words] : (uint64_t)value);
}

static void put_flag(request *r, const char *letters, int first_value, int choice) {
  put_integer(r, r->fortran ? letters[choice] : first_value + choice);
}

static void put_trans(request *r, const view *v) { put_flag(r, "NTC", CBLAS_NO_TRANS, v->trans); }
static void put_uplo(request *r, const view *v) { put_flag(r, "UL", CBLAS_UPPER, !v->upper); }

static void put_scalar(request *r, double complex value, bool is_real, int *floats) {
  scalar *s = &r->scalars[r->scalar_count++];
  *s = scalar_of(r->precision, value);
  if (r->fortran || (precision_is_complex(r->precision) && !is_real))
    put_word(r, (uintptr_t)s);
  else
    r->arguments.floats[(*floats)++] = s->f64[0];
}

static void put_matrix(request *r, const view *v) {
  put_word(r, (uintptr_t)view_matrix(v, 0));
  put_integer(r, v->cols > 1 ? v->ld : max64(1, v->rows));
}

static request begin_request(const provider *p, const blas_op *o) {
  request r = {.fortran = spellings[p->spelling].convention == CONVENTION_FORTRAN,
               .precision = o->precision};
  if (!r.fortran)
    put_word(&r, CBLAS_COL_MAJOR);
  return r;
}

/* Arguments stand in one order in all of level 3: flags, sizes, alpha, inputs, beta, output. */
static void call(const provider *p, cpu_routine routine, const blas_op *o) {
  request r = begin_request(p, o);
  const view *shaped = op_shaped_factor(o);
  const bool triangular = shaped && shaped->shape == SHAPE_TRIANGULAR,
             update = o->c.shape != SHAPE_FULL;
  int floats = 0;
  if (shaped)
    put_flag(&r, "LR", CBLAS_LEFT, shaped == &o->b);
  if (shaped || update)
    put_uplo(&r, shaped ? shaped : &o->c);
  if (!shaped || triangular)
    put_trans(&r, shaped ? shaped : &o->a);
  if (routine == CPU_GEMM)
    put_trans(&r, &o->b);
  if (triangular)
    put_flag(&r, "NU", CBLAS_NON_UNIT, shaped->unit);
  if (!update)
    put_integer(&r, op_m(o));
  put_integer(&r, op_n(o));
  if (!shaped) /* OpenBLAS 0.3.26 reads the factors of a small product even when alpha is 0 */
    put_integer(&r, o->alpha == 0 ? 0 : op_k(o));
  put_scalar(&r, o->alpha, routine == CPU_HERK, &floats);
  put_matrix(&r, shaped ? shaped : &o->a);
  if (!triangular && routine != CPU_SYRK && routine != CPU_HERK)
    put_matrix(&r, shaped ? op_full_factor(o) : &o->b);
  if (!triangular)
    put_scalar(&r, o->beta, o->c.shape == SHAPE_HERMITIAN, &floats);
  put_matrix(&r, &o->c);
  for (int hidden_length = 0; hidden_length < 4; hidden_length++)
    put_word(&r, 1);
  dyncall(p->routines[routine][o->precision], &r.arguments);
}

/* The vectors are contiguous. */
static void call_gemv(const provider *p, const blas_op *o) {
  int floats = 0;
  request r = begin_request(p, o);
  put_trans(&r, &o->a);
  put_integer(&r, o->a.rows);
  put_integer(&r, o->a.cols);
  put_scalar(&r, o->alpha, false, &floats);
  put_matrix(&r, &o->a);
  put_word(&r, (uintptr_t)o->b.data);
  put_integer(&r, 1);
  put_scalar(&r, o->beta, false, &floats);
  put_word(&r, (uintptr_t)o->c.data);
  put_integer(&r, 1);
  put_word(&r, 1); /* the hidden length */
  dyncall(p->routines[CPU_GEMV][o->precision], &r.arguments);
}

/* The routine that is the op, or gemm for a triangle of a general product. */
static cpu_routine routine_for(const blas_op *o) {
  const view *shaped = op_shaped_factor(o);
  const bool hermitian = (shaped ? shaped : &o->c)->shape == SHAPE_HERMITIAN;
  if (o->kind == OP_GEMV)
    return CPU_GEMV;
  if (op_is_triangular(o))
    return o->kind == OP_SOLVE ? CPU_TRSM : CPU_TRMM;
  if (shaped)
    return hermitian ? CPU_HEMM : CPU_SYMM;
  if (o->kind == OP_RANK2)
    return hermitian ? CPU_HER2K : CPU_SYR2K;
  if (o->c.shape == SHAPE_SYMMETRIC && view_same_storage(&o->a, &o->b))
    return CPU_SYRK;
  return hermitian && view_same_storage(&o->a, &o->b) && cimag(o->alpha) == 0 ? CPU_HERK : CPU_GEMM;
}

bool fallback_can_run(const provider *p, const blas_op *o) {
  return p->routines[CPU_GEMM][o->precision] && p->routines[routine_for(o)][o->precision];
}

/* Copies the elements that `pattern` references. A Hermitian diagonal arrives real. */
static void copy_matrix(const view *to, const view *from, const view *pattern) {
  const int64_t size = pattern->size;
  for (int64_t j = 0, first, end; j < pattern->cols; j++) {
    char *column = view_matrix(to, 0) + j * to->ld * size;
    view_column(pattern, j, &first, &end);
    memcpy(column + first * size, view_matrix(from, 0) + (first + j * from->ld) * size,
           (size_t)((end - first) * size));
    if (pattern->shape == SHAPE_HERMITIAN)
      memset(column + j * size + size / 2, 0, (size_t)size / 2);
  }
}

/* One triangle of a product: halves it until the rest is small enough to compute whole, aside. */
static void run_triangle(const provider *p, const blas_op *o) {
  enum { SMALL = 32 };
  const int64_t n = op_n(o), k = op_k(o);
  if (n <= SMALL) {
    double complex aside[SMALL * SMALL];
    blas_op whole = *o;
    whole.c = (view){.data = (char *)aside, .rows = n, .cols = n, .ld = n, .size = o->c.size};
    memset(aside, 0, (size_t)(n * n * o->c.size));
    if (o->beta != 0)
      copy_matrix(&whole.c, &o->c, &o->c);
    call(p, CPU_GEMM, &whole);
    copy_matrix(&o->c, &whole.c, &o->c);
    return;
  }
  const int64_t half = round_up(n / 2, SMALL / 2), starts[] = {0, half},
                extents[] = {half, n - half};
  const int corners[3][2] = {{0, 0}, {!o->c.upper, o->c.upper}, {1, 1}};
  for (int part = 0; part < 3; part++) {
    const int i = corners[part][0], j = corners[part][1];
    blas_op block = *o;
    block.a = view_tile(o->a, starts[i], extents[i], 0, k);
    block.b = view_tile(o->b, 0, k, starts[j], extents[j]);
    block.c = view_tile(o->c, starts[i], extents[i], starts[j], extents[j]);
    if (i == j)
      run_triangle(p, &block);
    else
      call(p, CPU_GEMM, &block);
  }
}

void fallback_run(const provider *p, const blas_op *o) {
  if (op_is_empty(o) || (op_is_trivial(o) && o->beta == 1 && o->kind != OP_SOLVE))
    return;
  const cpu_routine routine = routine_for(o);
  for (int64_t member = 0; member < o->batch; member++) {
    const blas_op one = op_members(*o, member, 1);
    const view *input = op_full_factor(&one);
    if (routine == CPU_TRMM && o->alpha != 0 && view_matrix(input, 0) != view_matrix(&one.c, 0))
      copy_matrix(&one.c, input, &one.c);
    if (routine == CPU_GEMM && o->c.shape != SHAPE_FULL)
      run_triangle(p, &one);
    else if (routine == CPU_GEMV)
      call_gemv(p, &one);
    else
      call(p, routine, &one);
  }
}
