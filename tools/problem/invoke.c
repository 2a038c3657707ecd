#include "tools/problem/invoke.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool find(invocation *v, void *library, problem p) {
  static const struct {
    const char *prefix, *suffix;
    interface interface;
  } spellings[] = {
      {"", "_", FORTRAN},
      {"scipy_", "_", FORTRAN},
      {"", "_64_", FORTRAN64},
      {"scipy_", "_64_", FORTRAN64},
      {"cblas_", "", CBLAS},
      {"scipy_cblas_", "", CBLAS},
      {"cblas_", "64_", CBLAS64},
      {"cblas_", "_64", CBLAS64},
      {"scipy_cblas_", "64_", CBLAS64},
  };
  char name[PROBLEM_TEXT], spelled[2 * PROBLEM_TEXT], gemm[PROBLEM_TEXT];
  problem_name(&p, name);
  v->batching = p.batching;
  v->is_64 = p.interface == FORTRAN64 || p.interface == CBLAS64;
  v->extension = problem_is_extension(&p);
  if (v->extension) {
    snprintf(spelled, sizeof spelled, "offblas_%s%s", name, v->is_64 ? "_64" : "");
    v->function = dlsym(library, spelled);
    return v->function != nullptr;
  }
  for (int exact = 1; exact >= 0; exact--)
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
      const interface offered = spellings[i].interface;
      const bool wide = offered == FORTRAN64 || offered == CBLAS64;
      if ((exact && offered != p.interface) || (v->is_64 && !wide) ||
          (p.row_major && offered < CBLAS))
        continue;
      snprintf(spelled, sizeof spelled, "%s%s%s", spellings[i].prefix, name, spellings[i].suffix);
      /* NumPy's OpenBLAS leaks some 64-bit routines under plain names, but not its dgemm. */
      snprintf(gemm, sizeof gemm, "%sdgemm%s", spellings[i].prefix, spellings[i].suffix);
      v->function = dlsym(library, gemm) ? dlsym(library, spelled) : nullptr;
      if (v->function) {
        v->fortran = offered < CBLAS;
        v->is_64 = wide;
        return true;
      }
    }
  return false;
}

static void put_word(invocation *v, uint64_t word) { v->arguments.words[v->words++] = word; }

/* A batch of the BLAS's kind is one group, so each of its arrays has one element. */
static bool by_reference(const invocation *v) {
  return v->fortran || (v->batching == LISTED && !v->extension);
}

static void put_integer(invocation *v, int64_t value, bool referenced) {
  /* Callers may leave anything in the upper half of a 32-bit argument. */
  v->cells[v->words] = v->is_64 ? value : (int64_t)((uint32_t)value | 0x5eed000000000000U);
  put_word(v, referenced ? (uintptr_t)&v->cells[v->words] : (uint64_t)v->cells[v->words]);
}

static void put_flag(invocation *v, char letter, const char *letters, int first_value) {
  put_integer(v, v->fortran ? letter : first_value + (strchr(letters, letter) - letters),
              by_reference(v));
}

static void put_scalar(invocation *v, int which, double complex value, bool is_real) {
  const problem *p = v->operands->problem;
  const double twice[2] = {creal(value), cimag(value)};
  const float single[4] = {(float)creal(value), (float)cimag(value)};
  memcpy(v->scalars[which], problem_is_double(p) ? (const void *)twice : single, sizeof twice);
  if (by_reference(v) || (problem_is_complex(p) && !is_real))
    put_word(v, (uintptr_t)v->scalars[which]);
  else /* beta is the first by value if alpha went by address */
    v->arguments.floats[which && (!problem_is_complex(p) || problem_takes(p, 'X'))] =
        v->scalars[which][0];
}

static char *member_of(const operands *x, int matrix, int64_t member) {
  const problem *p = x->problem;
  char *base = x->base[matrix == B && p->in_place ? C : matrix];
  return base ? base + member * p->stride[matrix] * problem_element(p) : nullptr;
}

static void put_matrix(invocation *v, int matrix) {
  const problem *p = v->operands->problem;
  v->matrix_words[matrix] = v->words;
  for (int64_t member = 0; v->lists && member < p->batch; member++)
    v->lists[matrix * p->batch + member] = member_of(v->operands, matrix, member);
  put_word(v, v->lists ? (uintptr_t)(v->lists + matrix * p->batch)
                       : (uintptr_t)member_of(v->operands, matrix, 0));
  put_integer(v, p->ld[matrix], by_reference(v));
  if (v->batching == STRIDED)
    put_integer(v, p->stride[matrix], by_reference(v));
}

static void put_argument(invocation *v, char argument) {
  const problem *p = v->operands->problem;
  switch (argument) {
  case 's':
    put_flag(v, p->side, "LR", CBLAS_LEFT);
    break;
  case 'u':
    put_flag(v, p->uplo, "UL", CBLAS_UPPER);
    break;
  case 't':
  case 'T':
    put_flag(v, p->trans[argument == 'T'], "NTC", CBLAS_NO_TRANS);
    break;
  case 'd':
    put_flag(v, p->diag, "NU", CBLAS_NON_UNIT);
    break;
  case 'm':
  case 'n':
  case 'k':
    put_integer(v, argument == 'm' ? p->m : argument == 'n' ? p->n : p->k, by_reference(v));
    break;
  case 'x':
  case 'X':
    put_scalar(v, 0, p->alpha, argument == 'X');
    break;
  case 'y':
  case 'Y':
    put_scalar(v, 1, p->beta, argument == 'Y');
    break;
  default:
    put_matrix(v, argument - 'A');
  }
}

bool invocation_prepare(invocation *v, void *library, const operands *x, bool loop) {
  problem p = *x->problem;
  *v = (invocation){.operands = x};
  if (loop)
    p.batching = SINGLE;
  while (!find(v, library, p))
    if (p.batching-- == SINGLE)
      return false;
  if (v->batching == LISTED) {
    v->lists = (void **)calloc((size_t)p.batch * MATRICES + 1, sizeof(void *));
    if (!v->lists)
      return false;
  }
  if (!v->fortran)
    put_word(v, p.row_major ? CBLAS_ROW_MAJOR : CBLAS_COL_MAJOR);
  for (const char *argument = p.routine->arguments; *argument; argument++)
    put_argument(v, *argument);
  if (v->extension && problem_is(&p, "trmm"))
    put_matrix(v, C);
  if (v->batching == LISTED && !v->extension)
    put_integer(v, 1, v->fortran);
  if (v->batching != SINGLE)
    put_integer(v, p.batch, by_reference(v));
  while (v->words < DYNCALL_WORDS)
    put_word(v, 1); /* Fortran's hidden lengths */
  return true;
}

int invocation_run(invocation *v) {
  int status = 0;
  for (int64_t member = 0; member < (v->batching == SINGLE ? v->operands->problem->batch : 1);
       member++) {
    for (int matrix = A; matrix < MATRICES && v->batching == SINGLE; matrix++)
      if (v->matrix_words[matrix])
        v->arguments.words[v->matrix_words[matrix]] =
            (uintptr_t)member_of(v->operands, matrix, member);
    status |= dyncall(v->function, &v->arguments);
  }
  return v->extension ? status : 0;
}

void invocation_free(invocation *v) { free((void *)v->lists); }
