#include "shim/report/report.h"
#include "core/host/clock.h"
#include "gpu/gpu.h"
#include "shim/decode/signature.h"
#include "shim/report/counters.h"
#include "shim/report/verdict.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_empty(const counters *t) { return !t->calls[ON_CPU] && !t->calls[ON_GPU]; }

static const char *class_name(char text[32], int size_class) {
  if (size_class + 1 < SIZE_CLASSES)
    snprintf(text, 32, "%d-%d", counters_class_floor(size_class),
             counters_class_floor(size_class + 1) - 1);
  else
    snprintf(text, 32, "%d+", counters_class_floor(size_class));
  return text;
}

static void table_row(FILE *out, const char *routine, const char *size, const counters *t) {
  char text[2][32];
  fprintf(out, "%-20s %-9s", routine, size);
  for (int side = ON_GPU; side >= ON_CPU; side--)
    fprintf(out, " %9ld %9s %9s", t->calls[side],
            report_decimal(text[0], t->nanoseconds[side], 1000000000, 3),
            report_decimal(text[1], t->bytes[side], 1000000, 1));
  fprintf(out, " %9s", report_decimal(text[0], t->nanoseconds_saved, 1000000000, 3));
  const char *separator = "  ";
  for (int r = 0; r < REASONS; r++)
    if (t->reasons[r]) {
      fprintf(out, "%s%s (%ld)", separator, reason_names[r], t->reasons[r]);
      separator = ", ";
    }
  fputc('\n', out);
}

/* The verdict's sentences, a line each. */
static void write_sentences(FILE *out, char *verdict) {
  for (char *end = verdict; end && (end = strstr(end, ". ")); end++)
    end[1] = '\n';
  fprintf(out, "%s\n", verdict ? verdict : "");
  free(verdict);
}

char *report_text(void write(FILE *), size_t *length) {
  char *text = nullptr;
  *length = 0;
  FILE *out = open_memstream(&text, length);
  if (!out)
    return nullptr;
  write(out);
  if (!fclose(out))
    return text;
  free(text);
  *length = 0;
  return nullptr;
}

static char *verdict_text(const ledger *l) {
  char *text = nullptr;
  size_t length;
  FILE *out = open_memstream(&text, &length);
  if (out) {
    verdict_write(out, l);
    fclose(out);
  }
  return text;
}

static int longer_first(const void *a, const void *b) {
  const int64_t x = (*(const other_routine *const *)a)->nanoseconds,
                y = (*(const other_routine *const *)b)->nanoseconds;
  return (x < y) - (x > y);
}

static int sort_others(const ledger *l, const other_routine *sorted[OTHER_ROUTINES]) {
  int count = 0;
  for (const other_routine *o = l->others; o < l->others + OTHER_ROUTINES; o++)
    if (o->calls)
      sorted[count++] = o;
  qsort((void *)sorted, (size_t)count, sizeof(void *), longer_first);
  return count;
}

static void table_of_others(FILE *out, const ledger *l) {
  const other_routine *sorted[OTHER_ROUTINES];
  const int count = sort_others(l, sorted);
  if (count)
    fprintf(out, "%-30s %9s %9s\n", "routines that are not taken", "calls", "CPU s");
  for (int i = 0; i < count; i++)
    fprintf(out, "%-30s %9ld %9s\n", sorted[i]->name, sorted[i]->calls,
            report_decimal((char[32]){}, sorted[i]->nanoseconds, 1000000000, 3));
}

void report_table(FILE *out) {
  const ledger *l = ledger_reported();
  const counters total = counters_sum(l, -1, -1);
  fprintf(out, "offblas: %s (pid %d", program_invocation_short_name, getpid());
  if (l->processes > 1)
    fprintf(out, ", with calls in %d processes", l->processes);
  fputs("): ", out);
  if (!verdict_has_calls(l)) {
    fprintf(out, "%s\n", verdict_nothing_seen);
    return;
  }
  fprintf(out, "%s\n",
          *gpu_description() ? gpu_description()
          : *l->gpu          ? l->gpu
          : *gpu_problem()   ? "no GPU"
                             : "GPU not started");
  write_sentences(out, verdict_text(l));
  if (*gpu_problem())
    fprintf(out, "problem: %s\n", gpu_problem());
  fprintf(out, "%-20s %-9s %9s %9s %9s %9s %9s %9s %9s  %s\n", "routine", "size", "GPU calls",
          "GPU s", "GPU MB", "CPU calls", "CPU s", "CPU MB", "saved s", "why on the CPU");
  for (int routine = 0; routine < ROUTINES; routine++)
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
      char size[32];
      const counters t = counters_sum(l, routine, size_class);
      if (!is_empty(&t))
        table_row(out, routine_names[routine], class_name(size, size_class), &t);
    }
  table_row(out, "total", "", &total);
  table_of_others(out, l);
  if (total.reused_bytes)
    fprintf(out, "Matrices that stayed on the GPU saved %s MB of uploads.\n",
            report_decimal((char[32]){}, total.reused_bytes, 1000000, 1));
  if (*reuse_problem())
    fprintf(out, "A matrix could not stay on the GPU: %s.\n", reuse_problem());
}

/* Bytes outside ASCII are escaped one by one, so that any name gives valid JSON. */
static void json_text(FILE *out, const char *key, const char *text) {
  fprintf(out, "\n \"%s\": \"", key);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
      fprintf(out, "\\u%04x", *c);
    else
      fputc(*c, out);
  fputs("\",", out);
}

static void json_figures(FILE *out, const counters *t) {
  char text[32];
  for (int side = ON_GPU; side >= ON_CPU; side--) {
    const char *name = side == ON_GPU ? "gpu" : "cpu";
    fprintf(out, " \"%s_seconds\": %s, \"%s_bytes\": %ld,", name,
            report_decimal(text, t->nanoseconds[side], 1000000000, JSON_PLACES), name,
            t->bytes[side]);
  }
  fprintf(out, " \"reused_bytes\": %ld, \"seconds_saved\": %s, \"cpu_reasons\": {", t->reused_bytes,
          report_decimal(text, t->nanoseconds_saved, 1000000000, JSON_PLACES));
  for (int r = 0, written = 0; r < REASONS; r++)
    if (t->reasons[r])
      fprintf(out, "%s\"%s\": %ld", written++ ? ", " : "", reason_names[r], t->reasons[r]);
  fputc('}', out);
}

/* Begins a member of an object. The caller closes it. */
static void json_tally(FILE *out, int *written, int depth, const char *key, const counters *t) {
  fprintf(out, "%s\n%*s\"%s\": {\"gpu_calls\": %ld, \"cpu_calls\": %ld,", (*written)++ ? "," : "",
          depth, "", key, t->calls[ON_GPU], t->calls[ON_CPU]);
  json_figures(out, t);
}

static void json_others(FILE *out, const ledger *l) {
  const other_routine *sorted[OTHER_ROUTINES];
  char text[2][32];
  fprintf(out, ",\n \"wall_seconds\": %s, \"algebra_seconds\": %s, \"other_routines\": {",
          report_decimal(text[0], clock_nanoseconds() - l->began, 1000000000, JSON_PLACES),
          report_decimal(text[1], l->busy, 1000000000, JSON_PLACES));
  for (int i = 0, count = sort_others(l, sorted); i < count; i++)
    fprintf(out, "%s\n  \"%s\": {\"calls\": %ld, \"seconds\": %s}", i ? "," : "", sorted[i]->name,
            sorted[i]->calls,
            report_decimal(text[0], sorted[i]->nanoseconds, 1000000000, JSON_PLACES));
  fputc('}', out);
}

void report_json(FILE *out) {
  const ledger *l = &ledger_own;
  const counters total = counters_sum(l, -1, -1);
  fprintf(out, REPORT_JSON_HEAD, getpid(), total.calls[ON_GPU], total.calls[ON_CPU]);
  json_text(out, "program", program_invocation_short_name);
  json_text(out, "gpu", gpu_description());
  json_text(out, "gpu_problem", gpu_problem());
  json_text(out, "reuse_problem", reuse_problem());
  json_text(out, "note", verdict_has_calls(l) ? "" : verdict_nothing_seen);
  char *verdict = verdict_text(l);
  json_text(out, "verdict", verdict ? verdict : "");
  free(verdict);
  fputc('\n', out);
  json_figures(out, &total);
  json_others(out, l);
  fputs(",\n \"routines\": {", out);
  for (int routine = 0, routines = 0; routine < ROUTINES; routine++) {
    const counters sum = counters_sum(l, routine, -1);
    if (is_empty(&sum))
      continue;
    json_tally(out, &routines, 2, routine_names[routine], &sum);
    fputs(", \"sizes\": {", out);
    for (int size_class = 0, sizes = 0; size_class < SIZE_CLASSES; size_class++) {
      char size[32];
      const counters t = counters_sum(l, routine, size_class);
      if (!is_empty(&t)) {
        json_tally(out, &sizes, 4, class_name(size, size_class), &t);
        fputc('}', out);
      }
    }
    fputs("}}", out);
  }
  fputs("}}\n", out);
}
