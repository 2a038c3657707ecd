/* A LAPACK call as a value, as a blas_op is a level-3 call. It needs no symbol behind it: fill one
 * in and submit it. */
#pragma once

#include "core/ops/matrix.h"

enum { LAPACK_OPERANDS = 8 };
/* From so many members on, a batch is factored all at once, and not member by member. */
enum { LAPACK_BATCH_FROM = 5 };

/* Operands by their role, under LAPACK's names. One that is not given or not wanted is empty. Any
 * may be transposed, and a vector is one column. */
typedef union {
  struct {
    view a;
    view b; /* right-hand sides, solutions, ormqr's c, a pencil's second matrix, geevx's scale */
    union {
      view tau; /* the scalars of elementary reflectors */
      view t;   /* the triangles of blocks of them */
      view wi;  /* the imaginary parts of a real matrix's eigenvalues */
    };
    union {
      view ipiv; /* pivots, or the order of columns, from 1 */
      view ilo;
    };
    view w; /* eigenvalues, or singular values */
    union {
      view u; /* eigenvectors go here too */
      view rsd;
    };
    union {
      view vt, qty, ihi;
    };
    view scalar; /* a rank, a count, a norm or a condition number */
  };
  view all[LAPACK_OPERANDS];
} lapack_operands;

/* Part of a spectrum: the eigenvalues above `low` and up to `high`, or `count` from the `first` on.
 */
typedef struct {
  enum { RANGE_ALL, RANGE_VALUES, RANGE_INDICES } kind;
  double low, high;
  int64_t first, count;
} spectrum_range;

typedef struct lapack_routine lapack_routine;

/* No dimension of `in.a` is 0. An output may lie over an input. */
typedef struct {
  const lapack_routine *routine;
  precision precision;
  int64_t batch;
  lapack_operands in, out;
  transpose trans;
  bool right; /* side */
  int itype;  /* of a generalised eigenproblem: 1, 2 or 3 */
  spectrum_range range;
  double tolerance; /* rcond or tol, by which a rank is judged */
  double anorm;     /* for a condition number, whose norm is the infinity norm if `trans` is set */
  char balance;     /* gebal's job, and the program's own gebal */
  void *gebal;
  bool is_tiny_exact;     /* whether even tiny singular values should have all their digits */
  bool is_copied_for_cpu; /* whether the CPU would first transpose each operand, as NumPy does */
} lapack_op;

/* The work in one member of a batch, with complex arithmetic counted as real. */
typedef struct {
  double flops;    /* by LAPACK's usual count */
  double streamed; /* elements that matrix-vector products read, on either side */
  double steps;    /* that must follow each other, such as the columns of a factorisation */
  double held;     /* elements that it holds on the device at once, beyond its inputs */
  double serial;   /* elements that LAPACK passes over on one core, however many there are */
} lapack_work;

/* How one side runs a routine: its share of gemm's rate, and the microseconds that a step adds. */
typedef struct {
  double efficiency, step;
} lapack_speed;

typedef struct lapack_job lapack_job;

/* All that the library knows of a routine. Each is defined beside its mathematics, in gpu/lapack.
 */
struct lapack_routine {
  /* Computes the outputs, and says what must hold of them for the job to be committed. */
  void (*run)(lapack_job *job, const lapack_op *op);
  lapack_work (*work)(const lapack_op *op);
  lapack_speed cpu, gpu;
  int64_t most_elements; /* in one matrix */
  bool only_reads_a;     /* whether callers keep `in.a` as it is, to use it again */
  bool has_free_order;   /* whether its eigenvalues may come in another order than the CPU's */
  bool has_free_signs;   /* whether the vectors in u and vt may differ in sign from the CPU's */
};

/* Members [first, first + count) of a batch. */
static inline lapack_op lapack_members(lapack_op op, int64_t first, int64_t count) {
  for (int i = 0; i < LAPACK_OPERANDS; i++) {
    op.in.all[i] = op.in.all[i].data ? view_from(op.in.all[i], first) : op.in.all[i];
    op.out.all[i] = op.out.all[i].data ? view_from(op.out.all[i], first) : op.out.all[i];
  }
  op.batch = count;
  return op;
}

static inline double lapack_flops(const lapack_op *op) {
  return op->routine->work(op).flops * (precision_is_complex(op->precision) ? 4 : 1) *
         (double)op->batch;
}

static inline double lapack_bytes(const lapack_operands *operands, int64_t batch) {
  double bytes = 0;
  for (const view *v = operands->all; v < operands->all + LAPACK_OPERANDS; v++)
    bytes += view_bytes(v, batch);
  return bytes;
}

/* The bytes that the op reads and writes. */
static inline double lapack_traffic(const lapack_op *op) {
  return lapack_bytes(&op->in, op->batch) + lapack_bytes(&op->out, op->batch);
}
