#include "gpu/lapack/routines.h"
#include "gpu/backend/dispatch.h"

#include <float.h>
#include <math.h>

static view full(int64_t rows, int64_t cols, int size) {
  return (view){.rows = rows, .cols = cols, .ld = rows, .size = (uint8_t)size};
}

static view shaped(view v, shape s, bool upper, bool unit) {
  v.shape = s;
  v.upper = upper;
  v.unit = unit;
  return v;
}

static view adjoint(view v, precision p) {
  v.trans = precision_is_complex(p) ? TRANS_C : TRANS_T;
  return v;
}

static void unsuited_unless(work *w, bool holds) {
  device_fail(w->device, holds ? GPU_OK : GPU_UNSUITED, 0, "the matrix");
}

/* A Hermitian diagonal's imaginary part is not referenced, and may hold anything. */
static view as_hermitian(const work *w, view v) {
  return precision_is_complex(w->host->precision) ? shaped(v, SHAPE_HERMITIAN, v.upper, false) : v;
}

static void upload(work *w, const view *to, view host) { resident_upload(&w->resident, to, &host); }

static void result_is(work *w, const view *host, const view *on_device) {
  resident_result(&w->resident, host, 1, on_device->data);
}

static void vendor_run(work *w, task_kind kind) {
  w->call.task.kind = kind;
  if (w->device->status == GPU_OK)
    DEVICE_CALL(w->device, clear, w->call.info, 0, sizeof(int),
                w->device->streams[STREAM_COMPUTE].handle);
  solver_run(w->device, &w->call);
}

static void require_success(work *w) {
  int info = 0;
  resident_read(&w->resident, &info, w->call.info, sizeof info, sizeof info, 1);
  unsuited_unless(w, !info);
}

/* Requires the least magnitude among `count` numbers `pitch` bytes apart to be at least `ratio`
 * times the greatest, and not to be near underflow. */
static void require_spread(work *w, const view *v, int64_t pitch, int64_t count, double ratio) {
  const bool doubles = precision_is_double(w->host->precision);
  const int64_t parts = v->size / (doubles ? 8 : 4);
  double least = INFINITY, greatest = 0;
  resident_read(&w->resident, w->scratch, v->data, pitch, v->size, count);
  for (int64_t i = 0; i < count && w->device->status == GPU_OK; i++) {
    double size = 0;
    for (int64_t part = i * parts; part < (i + 1) * parts; part++)
      size += fabs(doubles ? ((double *)w->scratch)[part] : ((float *)w->scratch)[part]);
    least = size >= least ? least : isnan(size) ? 0 : size;
    greatest = fmax(greatest, size);
  }
  unsuited_unless(w, least >= ratio * greatest && least > (doubles ? 0x1p-450 : 0x1p-55) &&
                         isfinite(greatest));
}

static void require_diagonal(work *w, const view *v, double ratio) {
  require_spread(w, v, (v->ld + 1) * v->size, min64(v->rows, v->cols), ratio);
}

/* A pivot this far below the largest might have been 0 on the CPU. */
static double noise(const work *w) {
  return 16 * (precision_is_double(w->host->precision) ? DBL_EPSILON : FLT_EPSILON);
}

static void level3(work *w, blas_op o) {
  o.precision = w->host->precision;
  o.alpha = o.batch = 1;
  o.beta = o.kind == OP_SOLVE;
  if (w->device->status == GPU_OK && dispatch_prepare(w->device, &o))
    dispatch_run(w->device, STREAM_COMPUTE, &o);
}

static void solve_left(work *w, view triangle, view x) {
  level3(w, (blas_op){OP_SOLVE, .a = triangle, .b = x, .c = x});
}
static void solve_right(work *w, view x, view triangle) {
  level3(w, (blas_op){OP_SOLVE, .a = x, .b = triangle, .c = x});
}
static void multiply(work *w, view a, view b, view c) {
  level3(w, (blas_op){OP_PRODUCT, .a = a, .b = b, .c = c});
}

static void clear(work *w, const view *v) {
  if (w->device->status == GPU_OK && v->cols)
    DEVICE_CALL(w->device, clear, v->data, 0, (size_t)(v->ld * v->cols * v->size),
                w->device->streams[STREAM_COMPUTE].handle);
}

static void make_identity(work *w) {
  const view *x = &w->identity;
  const scalar one = scalar_of(w->host->precision, 1);
  for (int64_t i = 0; i < x->rows * x->size; i++)
    ((char *)w->scratch)[i] = ((const char *)&one)[i % x->size];
  clear(w, x);
  resident_write(&w->resident, w->scratch, x->data, (x->ld + 1) * x->size, x->size, x->rows);
}

static void upload_overwritten(work *w, const view *to, const view *host) {
  upload(w, to, *host);
  resident_back_up(&w->resident, host);
}

/* getrf, getrs, gesv. The right-hand sides go up while the factorisation runs. */
static void run_lu(work *w) {
  const task *h = w->host, *t = &w->call.task;
  const int64_t pivots = min64(h->a.rows, h->a.cols);
  const bool factors = h->kind != TASK_GETRS;
  upload(w, &t->a, h->a);
  if (factors) {
    resident_back_up(&w->resident, &h->a);
    vendor_run(w, TASK_GETRF);
  } else
    resident_write(&w->resident, h->pivots, (char *)t->pivots, 4, 4, pivots);
  if (h->b.rows)
    upload_overwritten(w, &t->b, &h->b);
  if (factors) {
    require_success(w);
    resident_read(&w->resident, h->pivots, (char *)t->pivots, 4, 4, pivots);
  }
  require_diagonal(w, &t->a, factors ? noise(w) : 0);
  if (factors)
    result_is(w, &h->a, &t->a);
  if (h->b.rows) {
    vendor_run(w, TASK_GETRS);
    result_is(w, &h->b, &t->b);
  }
}

/* potrf, potrs, posv: x = U^-1 U^-H b or L^-H L^-1 b */
static void run_cholesky(work *w) {
  const task *h = w->host, *t = &w->call.task;
  const bool factors = h->kind != TASK_POTRS;
  upload(w, &t->a, factors ? as_hermitian(w, h->a) : h->a);
  if (factors) {
    resident_back_up(&w->resident, &h->a);
    vendor_run(w, TASK_POTRF);
  }
  if (h->b.rows)
    upload_overwritten(w, &t->b, &h->b);
  if (factors)
    require_success(w);
  require_diagonal(w, &t->a, factors ? sqrt(noise(w)) : 0);
  if (factors)
    result_is(w, &h->a, &t->a);
  if (h->b.rows) {
    solve_left(w, t->a.upper ? adjoint(t->a, t->precision) : t->a, t->b);
    solve_left(w, t->a.upper ? t->a : adjoint(t->a, t->precision), t->b);
    result_is(w, &h->b, &t->b);
  }
}

static void run_trtrs(work *w) {
  const task *h = w->host, *t = &w->call.task;
  view triangle = t->a;
  triangle.trans = h->trans;
  upload(w, &t->a, h->a);
  if (!h->a.unit)
    require_diagonal(w, &t->a, 0);
  upload_overwritten(w, &t->b, &h->b);
  solve_left(w, triangle, t->b);
  result_is(w, &h->b, &t->b);
}

/* The inverse is U^-1 L^-1 P. The download applies P, by sending each column to its place. */
static void result_is_permuted(work *w) {
  const view *a = &w->host->a;
  char **columns = (char **)w->scratch;
  for (int64_t j = 0; j < a->cols; j++)
    columns[j] = a->data + j * a->ld * a->size;
  for (int64_t j = 0; j < a->cols; j++) {
    char *column = columns[j];
    columns[j] = columns[w->host->pivots[j] - 1];
    columns[w->host->pivots[j] - 1] = column;
  }
  view column = full(a->rows, 1, a->size);
  column.list = (void *const *)columns;
  resident_result(&w->resident, &column, a->cols, w->identity.data);
}

/* getri, trtri, potri. Solving from the right gives the small X A - I that LAPACK's inverse has. */
static void run_inverse(work *w) {
  const task *h = w->host, *t = &w->call.task;
  const view x = w->identity;
  make_identity(w);
  upload_overwritten(w, &t->a, &h->a);
  if (!h->a.unit)
    require_diagonal(w, &t->a, 0);
  solve_right(w, x, h->kind == TASK_GETRI ? shaped(t->a, SHAPE_TRIANGULAR, true, false) : t->a);
  if (h->kind == TASK_GETRI) {
    solve_right(w, x, shaped(t->a, SHAPE_TRIANGULAR, false, true));
    result_is_permuted(w);
  } else if (h->kind == TASK_POTRI) {
    const view mirror = adjoint(x, t->precision), inverse = as_hermitian(w, h->a);
    multiply(w, h->a.upper ? x : mirror, h->a.upper ? mirror : x,
             shaped(t->a, SHAPE_FULL, false, false));
    result_is(w, &inverse, &t->a);
  } else
    result_is(w, &h->a, &x);
}

/* geqrf, orgqr, ormqr */
static void run_qr(work *w) {
  const task *h = w->host, *t = &w->call.task;
  const int64_t k = h->kind == TASK_GEQRF ? h->a.cols : h->values.rows;
  const view *output = h->kind == TASK_ORMQR ? &h->b : &h->a;
  const view unset = view_tile(t->a, 0, t->a.rows, k, t->a.cols - k);
  const view given = view_tile(h->a, 0, h->a.rows, 0, k); /* reflectors lie below the diagonal */
  upload(w, &t->a, h->kind == TASK_GEQRF ? given : shaped(given, SHAPE_TRIANGULAR, false, true));
  clear(w, &unset);
  if (h->kind != TASK_GEQRF)
    upload(w, &t->values, h->values);
  if (h->kind == TASK_ORMQR)
    upload(w, &t->b, h->b);
  resident_back_up(&w->resident, output);
  vendor_run(w, h->kind);
  require_success(w);
  if (h->kind == TASK_GEQRF) {
    require_diagonal(w, &t->a, 0); /* LAPACK rescales a column whose norm would underflow */
    result_is(w, &h->values, &t->values);
  }
  result_is(w, output, h->kind == TASK_ORMQR ? &t->b : &t->a);
}

/* syev and sygv, whatever their driver */
static void run_eigen(work *w) {
  const task *h = w->host, *t = &w->call.task;
  upload(w, &t->a, as_hermitian(w, h->a));
  if (h->u.data == h->a.data)
    resident_back_up(&w->resident, &h->a);
  if (h->b.rows) {
    upload(w, &t->b, as_hermitian(w, h->b));
    resident_back_up(&w->resident, &h->b);
  }
  vendor_run(w, h->kind);
  require_success(w);
  if (h->b.rows) {
    require_diagonal(w, &t->b, sqrt(noise(w)));
    result_is(w, &h->b, &t->b);
  }
  result_is(w, &h->values, &t->values);
  if (h->u.rows)
    result_is(w, &h->u, &t->a);
}

/* A wide matrix is transposed: if A^H = U S V^H then A = V S U^H. A product with the identity is an
 * exact transpose, and costs little beside the rest. */
static void run_svd(work *w) {
  const task *h = w->host, *t = &w->call.task;
  const bool wide = h->a.rows < h->a.cols;
  if (wide || h->vt.rows)
    make_identity(w);
  const view given = view_tile(w->other, 0, h->a.rows, 0, h->a.cols);
  upload(w, wide ? &given : &t->a, h->a);
  if (h->u.data == h->a.data || h->vt.data == h->a.data)
    resident_back_up(&w->resident, &h->a);
  if (wide)
    multiply(w, adjoint(given, t->precision), view_tile(w->identity, 0, h->a.rows, 0, h->a.rows),
             t->a);
  vendor_run(w, TASK_SVD);
  require_success(w);
  /* The errors are relative to the largest value. LAPACK often does better for the smallest. */
  require_spread(w, &t->values, t->values.size, t->values.rows,
                 precision_is_double(t->precision) ? 1e-9 : 1e-6);
  result_is(w, &h->values, &t->values);
  if (h->u.rows)
    result_is(w, &h->u, wide ? &t->vt : &t->u);
  if (h->vt.rows) {
    multiply(w, view_tile(w->identity, 0, h->vt.rows, 0, h->vt.rows),
             adjoint(wide ? t->u : t->vt, t->precision), t->b);
    result_is(w, &h->vt, &t->b);
  }
}

static void (*const recipes[TASK_KINDS])(work *) = {
    [TASK_GETRF] = run_lu,       [TASK_GETRS] = run_lu,       [TASK_GESV] = run_lu,
    [TASK_POTRF] = run_cholesky, [TASK_POTRS] = run_cholesky, [TASK_POSV] = run_cholesky,
    [TASK_GETRI] = run_inverse,  [TASK_POTRI] = run_inverse,  [TASK_TRTRI] = run_inverse,
    [TASK_GEQRF] = run_qr,       [TASK_ORGQR] = run_qr,       [TASK_ORMQR] = run_qr,
    [TASK_SYEV] = run_eigen,     [TASK_SYGV] = run_eigen,     [TASK_TRTRS] = run_trtrs,
    [TASK_SVD] = run_svd,
};

void recipe_run(work *w) { recipes[w->host->kind](w); }

void recipe_lay_out(work *w) {
  const task *h = w->host;
  resident *r = &w->resident;
  task *t = &w->call.task;
  const int size = h->a.size;
  const int64_t longer = max64(h->a.rows, h->a.cols), shorter = min64(h->a.rows, h->a.cols);
  const bool is_svd = h->kind == TASK_SVD, wide = is_svd && h->a.rows < h->a.cols;
  const int64_t order =
      recipes[h->kind] == run_inverse ? longer : max64(h->vt.rows, wide ? shorter : 0);
  *t = *h;
  t->a = resident_place(r, is_svd ? full(longer, shorter, size) : h->a);
  t->b = resident_place(r, is_svd ? h->vt : h->b);
  t->values = resident_place(r, h->values);
  t->pivots = (int32_t *)resident_place(r, full(shorter, 1, 4)).data;
  if (is_svd) {
    t->u = resident_place(r, full(longer, max64(shorter, wide ? h->vt.rows : h->u.cols), size));
    t->vt = resident_place(r, full(shorter, shorter, size));
  }
  w->other = resident_place(r, full(wide ? shorter : 0, longer, size));
  w->identity = resident_place(r, full(order, order, size));
  w->call.info = resident_place(r, full(1, 1, 4)).data;
  w->call.spare = resident_place(r, full(shorter, 1, 8)).data;
  w->call.wants_vectors = h->u.rows || h->vt.rows;
}
