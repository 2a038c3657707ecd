#include "tools/bench/results.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { NAME_WIDTH = -19, NARROW = 6, WIDE = 11, CELL = 2 * PROBLEM_TEXT };

static bool row_is_begun;

/* In CSV a user's label stays text: quoted, and never the start of a formula. */
[[gnu::format(printf, 3, 4)]] static void cell(const results *r, int width, const char *format,
                                               ...) {
  char text[CELL];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (row_is_begun)
    putchar(r->csv ? ',' : ' ');
  row_is_begun = true;
  if (!r->csv)
    printf("%*s", width, *text ? text : "-");
  else if (!strpbrk(text, ",\"\r\n") && !strspn(text, "=+-@\t"))
    fputs(text, stdout);
  else {
    fputs(strspn(text, "=+-@\t\r") ? "\"'" : "\"", stdout);
    for (const char *c = text; *c; c++)
      printf(*c == '"' ? "\"%c" : "%c", *c);
    putchar('"');
  }
}

static void end_row(void) {
  putchar('\n');
  fflush(stdout);
  row_is_begun = false;
}

static int width_of(const results *r, int column) {
  return (int)fmax(WIDE, (double)strlen(r->labels[column]) + 3);
}

void results_begin(const results *r) {
  static const char *const sizes[] = {"flags", "m", "n", "k", "batch"};
  cell(r, NAME_WIDTH, "routine");
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    cell(r, NARROW, "%s", sizes[i]);
  if (r->csv)
    fputs(",beta,calls,gflop", stdout);
  cell(r, width_of(r, 0), "%s ms", r->labels[0]);
  cell(r, WIDE, "GFLOP/s");
  cell(r, 3, "on");
  cell(r, WIDE, "floor ms");
  cell(r, NARROW, "/floor");
  for (int column = 1; column < r->columns; column++) {
    cell(r, width_of(r, column), "%s ms", r->labels[column]);
    cell(r, NARROW, "%s%s", r->csv ? r->labels[column] : "", r->csv ? " ratio" : "ratio");
  }
  if (r->decisions) {
    cell(r, NARROW, "/best");
    cell(r, NARROW, "choice");
  }
  end_row();
}

static bool is_measured(const timing *t) {
  return t->result_kind == TIMED || t->result_kind == CUT_SHORT;
}

static void time_cell(const results *r, int column, const timing *t) {
  static const char *const labels[] = {
      [LACKS_ROUTINE] = "", [WRONG] = "WRONG", [CRASHED] = "CRASHED", [NO_LIBRARY] = "NO LIBRARY"};
  if (is_measured(t))
    cell(r, width_of(r, column), "%s%.*f", t->result_kind == CUT_SHORT && !r->csv ? "~" : "",
         r->csv ? 5 : 3, t->seconds * 1e3);
  else
    cell(r, width_of(r, column), "%s", labels[t->result_kind]);
}

static void number_cell(const results *r, int width, int places, double value) {
  if (value > 0 && isfinite(value))
    cell(r, width, "%.*f", places, value);
  else
    cell(r, width, "%s", "");
}

static void ratio_cell(const results *r, spread *s, double ratio) {
  number_cell(r, NARROW, 2, ratio);
  if (!(ratio > 0 && isfinite(ratio)))
    return;
  s->least = s->count ? fmin(s->least, ratio) : ratio;
  s->most = fmax(s->most, ratio);
  s->log_sum += log(ratio);
  s->count++;
}

static double seconds_of(const timing *t) { return is_measured(t) ? t->seconds : NAN; }

void results_add(results *r, const problem *p, const timing *timings, double floor) {
  char name[PROBLEM_TEXT], flags[8];
  const int64_t sizes[] = {p->m, p->n, p->k, p->batch};
  const double ours = seconds_of(timings);
  problem_name(p, name);
  problem_flags(p, flags);
  cell(r, NAME_WIDTH, "%s", name);
  cell(r, NARROW, "%s", flags);
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    cell(r, NARROW, "%ld", sizes[i]);
  if (r->csv)
    printf(",%g,%g,%g", creal(p->beta), p->calls, problem_flops(p) * 1e-9);
  time_cell(r, 0, timings);
  number_cell(r, WIDE, 1, problem_flops(p) * 1e-9 / ours);
  cell(r, 3, "%s", timings->on_gpu ? "GPU" : "CPU");
  number_cell(r, WIDE, 3, floor * 1e3);
  ratio_cell(r, &r->over_floor, ours / floor);
  for (int column = 1; column < r->columns; column++) {
    const double theirs = seconds_of(&timings[column]);
    time_cell(r, column, &timings[column]);
    ratio_cell(r, &r->ratios[column], theirs / ours);
    if (!isnan(theirs + ours)) {
      r->totals[column][0] += theirs * p->calls;
      r->totals[column][1] += ours * p->calls;
    }
  }
  if (r->decisions) {
    const double best = fmin(seconds_of(&timings[1]), seconds_of(&timings[2]));
    ratio_cell(r, &r->over_best, ours / best);
    /* Free of the noise of timing the same side twice. */
    ratio_cell(r, &r->choice, seconds_of(&timings[timings->on_gpu ? 1 : 2]) / best);
  }
  end_row();
}

static bool summarise(FILE *out, const char *top, const char *bottom, const spread *s) {
  if (s->count)
    fprintf(out, "%s / %s: geometric mean %.3f, least %.2f, most %.2f, over %d rows", top, bottom,
            exp(s->log_sum / s->count), s->least, s->most, s->count);
  return s->count > 0;
}

void results_end(const results *r) {
  FILE *out = r->csv ? stderr : stdout;
  for (int column = 1; column < r->columns; column++)
    if (summarise(out, r->labels[column], r->labels[0], &r->ratios[column]))
      fprintf(out, "; totals weighted by calls %.2f\n",
              r->totals[column][0] / r->totals[column][1]);
  if (summarise(out, r->labels[0], "floor", &r->over_floor))
    fputc('\n', out);
  if (summarise(out, r->labels[0], "the better side", &r->over_best))
    fputc('\n', out);
  if (summarise(out, "the chosen side", "the better side", &r->choice))
    fputc('\n', out);
}
