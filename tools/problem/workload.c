#include "tools/problem/workload.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 64, LONGEST_LINE = 1 << 16 };

static bool refuse(workload *w, const char *where, const char *complaint) {
  snprintf(w->complaint, sizeof w->complaint, "%s: %s", where, complaint);
  return false;
}

bool workload_add(workload *w, problem p, const char *where) {
  const char *complaint = problem_complete(&p);
  complaint = complaint ? complaint : problem_fits(&p, w->memory);
  if (complaint)
    return refuse(w, where, complaint);
  if (w->count == w->capacity) {
    problem *larger = reallocarray(w->problems, 2 * w->capacity + 16, sizeof p);
    if (!larger)
      return refuse(w, where, strerror(errno));
    w->problems = larger;
    w->capacity = 2 * w->capacity + 16;
  }
  w->problems[w->count++] = p;
  return true;
}

typedef struct reader {
  workload *workload;
  const problem *defaults;
  char where[2 * PROBLEM_TEXT];
  bool continues; /* whether a backslash joins lines */
  bool after_cr;
  char separator, header[LONGEST_LINE], *names[MOST_COLUMNS];
  int columns;
} reader;

/* Reads up to LF, CR or CRLF. Returns the number of lines taken, 0 at the end, or -1 with a
 * complaint. */
static int next_line(reader *r, FILE *file, char *line) {
  int length = 0, lines = 1, c;
  while ((c = getc(file)) != EOF) {
    const bool ends_crlf = c == '\n' && r->after_cr;
    r->after_cr = c == '\r';
    if (ends_crlf)
      continue;
    c = r->after_cr ? '\n' : c;
    if (c == '\n' && !(r->continues && length && line[length - 1] == '\\'))
      break;
    if (!c || length == LONGEST_LINE - 1)
      return refuse(r->workload, r->where,
                    c ? "the line is longer than 64 KiB" : "this is not UTF-8 text: save it so") -
             1;
    lines += c == '\n';
    if (c == '\n')
      length--;
    else
      line[length++] = (char)c;
  }
  line[length] = 0;
  if (ferror(file))
    return refuse(r->workload, r->where, strerror(errno)) - 1;
  return c == EOF && !length ? 0 : lines;
}

static bool read_lines(reader *r, const char *path, bool take(reader *, char *),
                       const char *if_none) {
  static char line[LONGEST_LINE];
  const size_t before = r->workload->count;
  FILE *file = fopen(path, "r");
  if (!file)
    return refuse(r->workload, path, strerror(errno));
  int taken = 1;
  for (long number = 1; taken > 0; number += taken) {
    snprintf(r->where, sizeof r->where, "%.400s, line %ld", path, number);
    taken = next_line(r, file, line);
    if (taken > 0 && !take(r, line + (strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3)))
      taken = -1;
  }
  fclose(file);
  return !taken && (r->workload->count > before || refuse(r->workload, path, if_none));
}

/* Also drops no-break spaces. */
static char *trimmed(char *text) {
  for (char *gap; (gap = strstr(text, "\xc2\xa0"));)
    gap[0] = gap[1] = ' ';
  while (isspace((unsigned char)*text))
    text++;
  for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
    text[--end] = 0;
  return text;
}

/* Splits in place, and removes quotes. Returns the number of cells up to the last that has text. */
static int split(char *line, char separator, char *cells[MOST_COLUMNS]) {
  int count = 0, used = 0;
  for (bool more = true; more && count < MOST_COLUMNS; line++) {
    char *cell = line, *to = line;
    for (bool quoted = false; *line && (quoted || *line != separator); line++)
      if (*line == '"')
        quoted = !quoted;
      else
        *to++ = *line;
    more = *line != 0;
    *to = 0;
    cells[count++] = cell = trimmed(cell);
    used = *cell ? count : used;
  }
  return used;
}

static bool is_header(char *const *cells, int count) {
  for (int i = 0; i < count && count > 1; i++)
    if (!strcasecmp(cells[i], "routine"))
      return true;
  return false;
}

/* Lines before the header are titles. The header shows which separator the file uses. */
static bool take_header(reader *r, const char *line) {
  for (const char *separator = ",;\t|"; *separator && !r->separator; separator++) {
    memcpy(r->header, line, strlen(line) + 1);
    r->columns = split(r->header, *separator, r->names);
    if (is_header(r->names, r->columns))
      r->separator = *separator;
  }
  for (int i = 0; r->separator && i < r->columns; i++) {
    problem unused = problem_blank();
    if (*r->names[i] && !problem_has_field(r->names[i]))
      return refuse(r->workload, r->where, problem_set(&unused, r->names[i], ""));
    for (int earlier = 0; *r->names[i] && earlier < i; earlier++)
      if (!strcasecmp(r->names[i], r->names[earlier]))
        return refuse(r->workload, r->where, "two columns have the same name");
  }
  return true;
}

static bool take_row(reader *r, char *line) {
  if (!r->separator)
    return take_header(r, line);
  char *cells[MOST_COLUMNS];
  const int count = split(line, r->separator, cells);
  if (!count || *cells[0] == '#' || is_header(cells, count))
    return true;
  if (count > r->columns)
    return refuse(r->workload, r->where, "there are more cells than the header has names");
  problem p = *r->defaults;
  for (int i = 0; i < count; i++) {
    char *comma = strchr(cells[i], ',');
    if (comma && r->separator != ',' && strlen(comma) != 4)
      *comma = '.'; /* a decimal comma, unless it could separate thousands */
    const char *complaint =
        *cells[i] && *r->names[i] ? problem_set(&p, r->names[i], cells[i]) : nullptr;
    if (complaint)
      return refuse(r->workload, r->where, complaint);
  }
  return workload_add(r->workload, p, r->where);
}

bool workload_read_csv(workload *w, const char *path, const problem *defaults) {
  reader r = {.workload = w, .defaults = defaults};
  return read_lines(&r, path, take_row,
                    "found no rows under a header with a column named 'routine'");
}

const char *workload_apply_option(problem *p, const char *name, const char *value) {
  /* These concern rocblas-bench's own way of running, or its device. */
  static const char *const passed_over[] = {"i",
                                            "iters",
                                            "j",
                                            "cold_iters",
                                            "v",
                                            "verify",
                                            "device",
                                            "initialization",
                                            "flags",
                                            "algo",
                                            "solution_index"};
  for (size_t i = 0; i < sizeof passed_over / sizeof *passed_over; i++)
    if (!strcasecmp(name, passed_over[i]))
      return nullptr;
  return problem_set(p, name, value);
}

static bool take_command(reader *r, char *line) {
  line[strcspn(line, "#")] = 0;
  char *rest = strstr(line, "rocblas-bench");
  if (!rest)
    return true;
  rest[strcspn(rest, ";|>&")] = 0;
  strtok_r(rest, " \t", &rest);
  problem p = *r->defaults;
  int options = 0;
  for (char *word; (word = strtok_r(nullptr, " \t\"'", &rest)); options++) {
    if (*word != '-' && (!options || !strcmp(word, "2")))
      break; /* prose about rocblas-bench, or the 2 of 2>&1 */
    char *name = word + strspn(word, "-"), *equals = strchr(name, '=');
    if (!strcmp(name, "atomics_allowed") || !strcmp(name, "atomics_not_allowed"))
      continue;
    const char *value = equals ? equals + 1 : strtok_r(nullptr, " \t\"'", &rest);
    if (equals)
      *equals = 0;
    const char *complaint = workload_apply_option(&p, name, value ? value : "");
    if (complaint)
      return refuse(r->workload, r->where, complaint);
  }
  if (!p.precision)
    p.precision = 's'; /* rocblas-bench's default */
  return !options || workload_add(r->workload, p, r->where);
}

bool workload_read_replay(workload *w, const char *path, const problem *defaults) {
  reader r = {.workload = w, .defaults = defaults, .continues = true};
  return read_lines(&r, path, take_command, "found no rocblas-bench line");
}
