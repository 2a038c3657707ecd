/* Reading a problem's fields from text, and checking them. */
#include "tools/problem/problem.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

[[gnu::format(printf, 1, 2)]] static const char *complain(const char *format, ...) {
  static char text[2 * PROBLEM_TEXT];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}

/* Names match whatever their case, spaces, hyphens and underscores. */
static bool same_name(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, "_- ");
    b += strspn(b, "_- ");
    if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
      return false;
    if (!*a)
      return true;
  }
}

static bool find_routine(problem *p, const char *name) {
  static const struct {
    const char *suffix;
    batching batching;
  } forms[] = {{"", SINGLE},
               {"batch", LISTED},
               {"batched", LISTED},
               {"batchstrided", STRIDED},
               {"stridedbatched", STRIDED}};
  for (const routine *r = routines; r < routines + routine_count; r++)
    for (size_t i = 0; i < (r->batches ? sizeof forms / sizeof *forms : 1); i++)
      if (!strncasecmp(name, r->name, strlen(r->name)) &&
          same_name(name + strlen(r->name), forms[i].suffix)) {
        p->routine = r;
        p->batching = forms[i].batching;
        return true;
      }
  return false;
}

typedef struct field {
  const char *names[3];
  bool (*read)(problem *p, const struct field *f, const char *text);
  size_t offset;
  const char *expected;
} field;

static bool read_routine(problem *p, const field *, const char *text) {
  const char letter = (char)tolower((unsigned char)*text);
  if (find_routine(p, text))
    return true;
  p->precision = letter;
  return letter && strchr("sdcz", letter) && find_routine(p, text + 1);
}

static int choice_among(const char *text, const char *const *choices, int count) {
  for (int i = 0; i < count; i++)
    if (same_name(text, choices[i]))
      return i;
  return -1;
}

static bool read_precision(problem *p, const field *, const char *text) {
  const int i = choice_among(
      text, (const char *[]){"s", "d", "c", "z", "f32_r", "f64_r", "f32_c", "f64_c"}, 8);
  p->precision = "sdcz"[i & 3];
  return i >= 0;
}

static bool read_interface(problem *p, const field *, const char *text) {
  const int i = choice_among(
      text, (const char *[]){"fortran", "fortran64", "cblas", "cblas64", "row", "row64"}, 6);
  p->row_major = i >= INTERFACES;
  p->interface = p->row_major ? i - INTERFACES + CBLAS : i & 3;
  return i >= 0;
}

/* The choices are the capitals in `expected`. */
static bool read_flag(problem *p, const field *f, const char *text) {
  char *flag = (char *)p + f->offset;
  *flag = (char)toupper((unsigned char)*text);
  return isupper((unsigned char)*flag) && !text[1] && strchr(f->expected, *flag);
}

/* A spreadsheet may write 1024 as 1024.0, but 1.024 and 1.000 could mean either of two numbers. */
static bool read_count(problem *p, const field *f, const char *text) {
  char *end;
  const double value = strtod(text, &end);
  const char *point = strchr(text, '.');
  if (end == text || *end || !(value >= 0 && value <= 0x1p50) || value != floor(value) ||
      (point && strlen(point) == 4 && !strpbrk(point, "eE")))
    return false;
  *(int64_t *)((char *)p + f->offset) = (int64_t)value;
  return true;
}

static bool read_real(problem *p, const field *f, const char *text) {
  char *end;
  double *value = (double *)((char *)p + f->offset);
  *value = strtod(text, &end);
  return end != text && !*end && isfinite(*value);
}

/* 2, 3i or 2+3i. The imaginary part is kept unless it is given. */
static bool read_scalar(problem *p, const field *f, const char *text) {
  double *parts = (double *)((char *)p + f->offset);
  char *end;
  parts[0] = strtod(text, &end);
  if (end != text && (*end == '+' || *end == '-'))
    parts[1] = strtod(end, &end);
  else if (*end == 'i') {
    parts[1] = parts[0];
    parts[0] = 0;
  } else
    return end != text && !*end && isfinite(parts[0]);
  return end != text && !strcmp(end, "i") && isfinite(parts[0]) && isfinite(parts[1]);
}

static bool read_nothing(problem *, const field *, const char *) { return true; }

#define AT(member) offsetof(problem, member)
static const char whole[] = "a whole number without separators", number[] = "a number";

static const field fields[] = {
    {{"routine", "function", "f"}, read_routine, 0, "a level-3 routine, such as dgemm"},
    {{"precision", "r"}, read_precision, 0, "s, d, c, z, f32_r, f64_r, f32_c or f64_c"},
    {{"interface"}, read_interface, 0, "fortran, fortran64, cblas, cblas64, row or row64"},
    {{"side"}, read_flag, AT(side), "L or R"},
    {{"uplo"}, read_flag, AT(uplo), "L or U"},
    {{"transa", "transposeA", "trans"}, read_flag, AT(trans[0]), "N, T or C"},
    {{"transb", "transposeB"}, read_flag, AT(trans[1]), "N, T or C"},
    {{"diag"}, read_flag, AT(diag), "N or U"},
    {{"m", "sizem"}, read_count, AT(m), whole},
    {{"n", "sizen"}, read_count, AT(n), whole},
    {{"k", "sizek"}, read_count, AT(k), whole},
    {{"lda"}, read_count, AT(ld[A]), whole},
    {{"ldb"}, read_count, AT(ld[B]), whole},
    {{"ldc"}, read_count, AT(ld[C]), whole},
    {{"stride_a"}, read_count, AT(stride[A]), whole},
    {{"stride_b"}, read_count, AT(stride[B]), whole},
    {{"stride_c"}, read_count, AT(stride[C]), whole},
    {{"batch", "batch_count"}, read_count, AT(batch), whole},
    {{"alpha"}, read_scalar, AT(alpha), number},
    {{"beta"}, read_scalar, AT(beta), number},
    {{"alphai"}, read_real, AT(alpha) + sizeof(double), number},
    {{"betai"}, read_real, AT(beta) + sizeof(double), number},
    {{"calls"}, read_real, AT(calls), number},
    {{"remarks", "notes", "comment"}, read_nothing, 0, ""},
};

static const field *field_named(const char *name) {
  for (const field *f = fields; f < fields + sizeof fields / sizeof *fields; f++)
    for (int i = 0; i < 3 && f->names[i]; i++)
      if (same_name(name, f->names[i]))
        return f;
  return nullptr;
}

bool problem_has_field(const char *name) { return field_named(name) != nullptr; }

const char *problem_set(problem *p, const char *name, const char *value) {
  const field *f = field_named(name);
  if (!f)
    return complain("'%.60s' is not known", name);
  return f->read(p, f, value)
             ? nullptr
             : complain("%s is '%.60s', but must be %s", f->names[0], value, f->expected);
}

static const char *complete_sizes(problem *p) {
  const int64_t any = p->n >= 0 ? p->n : p->m >= 0 ? p->m : p->k;
  if (any < 0)
    return "no size is given";
  p->n = any;
  p->m = p->m < 0 || !problem_takes(p, 'm') ? any : p->m;
  p->k = problem_takes(p, 's') ? (p->side == 'L' ? p->m : p->n) : p->k < 0 ? any : p->k;
  if (p->batching == SINGLE && p->batch != 1)
    return complain("batch is %ld, but the routine is not a batched one", p->batch);
  return nullptr;
}

static const char *complete_storage(problem *p) {
  p->in_place = problem_is(p, "trsm") || (problem_is(p, "trmm") && (p->ld[C] < 0 || p->in_place));
  if (p->in_place) {
    p->ld[C] = p->ld[B];
    p->stride[C] = p->stride[B];
  }
  for (int matrix = A; matrix < MATRICES; matrix++) {
    const storage s = problem_storage(p, matrix);
    const int64_t least = s.length ? s.length : 1, runs = matrix == B && p->in_place ? 0 : s.runs;
    const char letter = "abc"[matrix == C && p->in_place ? B : matrix];
    if (s.ld >= 0 && s.ld < least && runs)
      return complain("ld%c is %ld, but must be at least %ld", letter, s.ld, least);
    p->ld[matrix] = s.ld < least ? least : s.ld;
    const double packed = (double)p->ld[matrix] * (double)runs;
    if (packed > 0x1p60)
      return "the matrices are too large to address";
    p->stride[matrix] = s.stride < 0 ? (int64_t)packed : s.stride;
    const bool interleaved =
        s.stride >= least && (double)s.stride * (double)p->batch <= (double)p->ld[matrix];
    if (matrix == C && p->batch > 1 && runs && !interleaved &&
        p->stride[C] < p->ld[C] * (runs - 1) + s.length)
      return complain("stride_%c is %ld, so the results would overlap", letter, s.stride);
  }
  if (p->in_place) {
    p->ld[B] = p->ld[C];
    p->stride[B] = p->stride[C];
  }
  return nullptr;
}

const char *problem_complete(problem *p) {
  if (!p->routine)
    return "no routine is given";
  if (!p->precision)
    return complain("%s needs a precision, as in d%s", p->routine->name, p->routine->name);
  if (p->routine->complex_only && !problem_is_complex(p))
    return complain("%s is for c and z only", p->routine->name);
  const int refused = p->routine->c == HERMITIAN ? 'T' : p->routine->c == SYMMETRIC ? 'C' : 0;
  if (problem_is_complex(p) && p->trans[0] == refused)
    return complain("%c%s does not take trans %c", p->precision, p->routine->name, refused);
  if (p->calls < 0)
    return "calls is negative";
  if (!problem_takes(p, 't'))
    p->trans[0] = 'N';
  if (!problem_is_complex(p) || problem_takes(p, 'X'))
    p->alpha = creal(p->alpha);
  if (!problem_is_complex(p) || !problem_takes(p, 'y'))
    p->beta = p->routine->a == TRIANGULAR ? 0 : creal(p->beta);
  const char *complaint = complete_sizes(p);
  complaint = complaint ? complaint : complete_storage(p);
  if (complaint)
    return complaint;
  const int64_t integers[] = {p->m,     p->n,     p->k,         p->batch,     p->ld[A],
                              p->ld[B], p->ld[C], p->stride[A], p->stride[B], p->stride[C]};
  for (int i = 0; i < (p->batching == STRIDED ? 10 : 7); i++)
    if (integers[i] > INT32_MAX && (p->interface == FORTRAN || p->interface == CBLAS))
      return complain("%ld needs an interface with 64-bit integers", integers[i]);
  return nullptr;
}

const char *problem_fits(const problem *p, double bytes) {
  double needed = p->batching == SINGLE ? 0 : (double)p->batch * MATRICES * sizeof(void *);
  for (int matrix = A; matrix < MATRICES; matrix++) {
    const storage s = problem_storage(p, matrix);
    needed += storage_span(&s) * (double)problem_element(p);
  }
  return needed <= bytes
             ? nullptr
             : complain("it needs %.3g GB, and %.3g GB are free", needed * 1e-9, bytes * 1e-9);
}
