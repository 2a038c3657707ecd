/* The built-in kernels, as their callers see them: names, operands, modes and block sizes. This is
 * also compiled for the GPU.
 *
 * Clients choose the arguments, and the server only checks that each operand lies in the client's
 * memory. So no kernel may reach outside an operand, or loop for ever, whatever the others hold. */
#pragma once

/* Each kernel, its module, and how many of its first operands hold the module's own type. The
 * others may hold any type. The modules level3 and householder are built for each precision. */
#define KERNELS(X)                                                                                 \
  X(PRODUCT, product, level3, 3)                                                                   \
  X(SOLVE, solve, level3, 3)                                                                       \
  X(GEMV, gemv, householder, 3)                                                                    \
  X(REFLECT, reflect, householder, 5)                                                              \
  X(UPDATE, update, householder, 6)                                                                \
  X(MAP, map, elementwise, 0)                                                                      \
  X(REDUCE, reduce, elementwise, 0)                                                                \
  X(CHOOSE, choose, pivoting, 0)                                                                   \
  X(EXCHANGE, exchange, pivoting, 0)                                                               \
  X(DOWNDATE, downdate, pivoting, 0)                                                               \
  X(INSPECT, inspect, pivoting, 0)                                                                 \
  X(ELIMINATE, eliminate, pivoting, 0)                                                             \
  X(INTERCHANGE, interchange, pivoting, 0)                                                         \
  X(STANDARDISE, standardise, pivoting, 0)                                                         \
  X(LU_PANEL, lu_panel, pivoting, 0)                                                               \
  X(CHOLESKY_PANEL, cholesky_panel, pivoting, 0)                                                   \
  X(DEFLATE, deflate, spectrum, 1)                                                                 \
  X(SECULAR, secular, spectrum, 1)                                                                 \
  X(WEIGHTS, weights, spectrum, 1)                                                                 \
  X(VECTORS, vectors, spectrum, 1)                                                                 \
  X(BISECT, bisect, spectrum, 2)

typedef enum {
#define X(NAME, name, module, typed) KERNEL_##NAME,
  KERNELS(X)
#undef X
      KERNEL_COUNT
} kernel_id;

/* Level 3. A block of the product is 2 x 2 groups of 32 threads, and a group is 8 x 4 threads. */
enum {
  LEVEL3_THREADS = 128,
  PRODUCT_REAL_ROWS = 128,
  PRODUCT_COMPLEX_ROWS = 64,
  PRODUCT_COLUMNS = 64,
  PRODUCT_DEPTH = 8,
  PRODUCT_BAND = 16, /* blocks down a column before the next, so that neighbours share cache */
  SOLVE_ORDER = LEVEL3_THREADS,
  SOLVE_COLUMNS = 4,
};

/* All other kernels. Most give each item of work to `lanes` threads, a power of two. */
enum { KERNEL_THREADS = 256, KERNEL_OPERANDS = 6, MAP_TILE = 32, PANEL_WIDTH = 32 };

/* What `map` writes to each element of c. b is broadcast if it has one row or one column. */
typedef enum {
  MAP_COPY,         /* alpha a + beta c, with a's shape filled out */
  MAP_ABS,          /* alpha |a| + beta c, for real a */
  MAP_SET,          /* alpha, or beta on the diagonal */
  MAP_COUNT,        /* the row's index, plus alpha */
  MAP_RANDOM,       /* a number from 1/2 to 1, with a random sign */
  MAP_MULTIPLY,     /* alpha a b + beta c */
  MAP_DIVIDE,       /* a / b, for real b */
  MAP_NORMALISE,    /* a / 2^e, where e is the exponent of b */
  MAP_RESTORE,      /* a 2^e */
  MAP_GATHER_ROWS,  /* row i is row b[i] of a */
  MAP_SCATTER_ROWS, /* row b[i] is row i of a */
  MAP_REVERSE,      /* a, with its columns in the reverse order */
} map_mode;

/* What `reduce` finds of a's elements. Element i of its result c covers every c.rows-th column from
 * column i on. A NaN anywhere gives NaN. */
typedef enum {
  REDUCE_SUM,      /* of the real parts */
  REDUCE_NORM,     /* Frobenius */
  REDUCE_MODULI,   /* their sum */
  REDUCE_MAX,      /* of |re| + |im| */
  REDUCE_MIN,      /* the same */
  REDUCE_DESCENTS, /* the number of elements that are less than the one above */
} reduce_mode;

enum { GEMV_SKIPS_DIAGONAL = 1, UPDATE_IS_HERMITIAN = 1, MERGE_IS_SVD = 1 }; /* modes */
enum { MERGE_COLUMNS = 11 }; /* of the table in which the kernels of a merge keep their state */

/* Pivoted QR: its modes, and its table, which has a row for each column of the matrix. */
typedef enum { PIVOT_NEVER, PIVOT_ON_NORM, PIVOT_IS_LIMITED } pivot_rule;
enum {
  COLUMN_NORM,   /* of the part that is not reduced yet */
  COLUMN_EXACT,  /* the same, when it was last computed afresh */
  COLUMN_WEIGHT, /* on the norm; or under PIVOT_IS_LIMITED, the norm below which it is negligible */
  COLUMN_SOURCE, /* where the column stood at first */
  COLUMN_PARTNER, /* how far on it stood when it was chosen */
  COLUMN_FIELDS
};

/* The symmetric indefinite factorisation: its modes, and its table, of at least LDL_FIELDS rows. */
enum { LDL_IS_HERMITIAN = 1, LDL_SECOND = 2 };
enum {
  LDL_PLACE, /* of each row */
  LDL_ROW,   /* in each place */
  LDL_IPIV,  /* as sytrf gives it, or 0 until it is known */
  LDL_NOTES,
  LDL_BEST, /* each block's largest entry and its place, in each of two columns */
  LDL_FIELDS = LDL_BEST + 4
};

enum { KERNEL_FULL, KERNEL_SYMMETRIC, KERNEL_HERMITIAN, KERNEL_TRIANGULAR };
enum { KERNEL_S, KERNEL_D, KERNEL_C, KERNEL_Z, KERNEL_INT32, KERNEL_INT64 };

/* Element (i, l) of member b is data[b stride + i row_step + l column_step]. */
typedef struct {
  void *data;
  long long row_step, column_step, stride;
  int rows, cols;
  char type, shape, upper, unit, conjugated; /* upper: the elements with l >= i are stored */
} kernel_matrix;

/* Each kernel's source says what it does with these. */
typedef struct {
  union {
    kernel_matrix operands[KERNEL_OPERANDS];
    struct {
      kernel_matrix a, b, c, d, e, f;
    };
  };
  double alpha[2], beta[2];
  int m, n, k;
  int blocks; /* for each member of the batch */
  int lanes, mode;
} kernel_arguments;
