#include "shim/report/call_log.h"
#include "core/host/safe_write.h"
#include "core/host/shelter.h"
#include "shim/settings/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void write_name(FILE *out, const signature *s) {
  static const char *const types[] = {"f32_r", "f64_r", "f32_c", "f64_c"};
  const char *routine = routine_names[s->routine] + 1;
  const int length = s->family == FAMILY_GEMM    ? 4
                     : s->family == FAMILY_GEMMT ? 5
                                                 : (int)strcspn(routine, "_");
  fprintf(out, "./rocblas-bench -f %.*s%s -r %s", length, routine,
          s->position[ARG_STRIDE_A] ? "_strided_batched"
          : s->has_lists            ? "_batched"
                                    : "",
          types[s->precision]);
}

static void write_scalar(FILE *out, const char *name, precision p, double complex value) {
  const int digits = precision_is_double(p) ? 17 : 9;
  fprintf(out, " --%s %.*g", name, digits, creal(value));
  if (cimag(value) != 0)
    fprintf(out, " --%si %.*g", name, digits, cimag(value));
}

static void write_matrix(FILE *out, const signature *s, argument a, const view *v) {
  const int letter = a == ARG_A ? 'a' : a == ARG_B ? 'b' : 'c';
  if (s->position[a])
    fprintf(out, " --ld%c %ld", letter, v->ld);
  if (s->position[argument_stride[a]])
    fprintf(out, " --stride_%c %ld", letter, v->stride);
}

static void write_line(FILE *out, const signature *s, const blas_op *o) {
  const view *shaped = op_shaped_factor(o), *a = shaped ? shaped : &o->a;
  const uint8_t *has = s->position;
  write_name(out, s);
  if (has[ARG_SIDE])
    fprintf(out, " --side %c", shaped == &o->a ? 'L' : 'R');
  if (has[ARG_UPLO])
    fprintf(out, " --uplo %c", (shaped ? shaped : &o->c)->upper ? 'U' : 'L');
  if (has[ARG_TRANSA])
    fprintf(out, " --transposeA %c", "NTC"[a->trans]);
  if (has[ARG_TRANSB])
    fprintf(out, " --transposeB %c", "NTC"[o->b.trans]);
  if (has[ARG_DIAG])
    fprintf(out, " --diag %c", a->unit ? 'U' : 'N');
  if (has[ARG_M])
    fprintf(out, " -m %ld", op_m(o));
  fprintf(out, " -n %ld", op_n(o));
  if (has[ARG_K])
    fprintf(out, " -k %ld", op_k(o));
  write_scalar(out, "alpha", o->precision, o->alpha);
  write_matrix(out, s, ARG_A, a);
  write_matrix(out, s, ARG_B, shaped ? op_full_factor(o) : &o->b);
  if (has[ARG_BETA])
    write_scalar(out, "beta", o->precision, o->beta);
  write_matrix(out, s, ARG_C, &o->c);
  if (has[ARG_BATCH] || has[ARG_GROUP_SIZE])
    fprintf(out, " --batch_count %ld", o->batch);
  fputc('\n', out);
}

/* The file is opened for each line: the program may close any descriptor, or fork. */
static void append(const char *line) {
  static _Atomic bool warned;
  char path[PATH_MAX];
  settings_expand(&settings.log, path);
  const int file =
      *path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : STDERR_FILENO;
  if ((file < 0 || !safe_write(file, line, strlen(line))) && !atomic_exchange(&warned, true))
    safe_print("offblas: OFFBLAS_LOG: cannot write %s: %s\n", path, strerror(errno));
  if (*path && file >= 0)
    close(file);
}

typedef struct {
  const signature *signature;
  const blas_op *op;
} logged;

static void log_line(void *data) {
  const logged *l = data;
  char line[1024];
  FILE *out = fmemopen(line, sizeof line, "w");
  if (!out)
    return;
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr), previous = uselocale(plain);
  write_line(out, l->signature, l->op);
  uselocale(previous);
  freelocale(plain);
  fclose(out);
  append(line);
}

void log_op(const signature *s, const blas_op *o) { shelter_run(log_line, &(logged){s, o}); }
