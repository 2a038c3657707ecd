#include "tools/bench/request.h"
#include "tools/cli/command.h"
#include "tools/problem/random.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: offblas bench ROUTINE [M [N [K]]] [OPTION]...\n"
    "       offblas bench ROUTINE --sweep FROM:TO[:STEP] [OPTION]...\n"
    "       offblas bench --workload FILE.csv | --replay FILE | --random COUNT [OPTION]...\n"
    "Times calls on pageable random data, checks each result, and prints the median time.\n"
    "\n"
    "  --sweep FROM:TO[:STEP]  square sizes. STEP is a number, or a factor such as x2 (the "
    "default)\n"
    "  --workload FILE         a CSV file with a row for each call\n"
    "  --replay FILE           a script or log of rocblas-bench lines\n"
    "  --random COUNT          random routines and shapes; see --seed and --largest (16384)\n"
    "  --against [LABEL=]LIBRARY[,loop][,NAME=VALUE]...\n"
    "                          also time this library, with these variables set; with loop, a "
    "batch\n"
    "                          is a loop of single calls. LIBRARY may be offblas\n"
    "  --nvblas LIBRARY        also time NVBLAS, pinning, at the best of three tile sizes\n"
    "  --decisions             also time OffBLAS held to the GPU and to the CPU\n"
    "  --interface NAME        fortran (the default), fortran64, cblas, cblas64, row or row64\n"
    "  --repeats COUNT         the least number of timed calls (5)\n"
    "  --fresh-output          give each call an output whose pages are untouched\n"
    "  --huge-pages            ask for transparent huge pages, as NumPy does\n"
    "  --csv                   print CSV, and the summary on stderr\n"
    "\n"
    "rocblas-bench's options describe a call: -f, -r, -m, -n, -k, --transposeA, --transposeB, "
    "--side,\n"
    "--uplo, --diag, --alpha, --beta, --lda, --stride_a, --batch_count and so on. -i is "
    "--repeats.\n"
    "A ratio is the other's time over ours. ~ marks a side that had plainly lost and was cut "
    "short.\n";

typedef struct {
  bench_request *request;
  problem call;
  const char *sweep, *workload, *replay;
  int64_t random, seed, largest, sizes[3];
  int size_count;
} reading;

static library_under_test *enter(bench_request *r, const char *label, const char *path) {
  if (r->under_test_count == MOST_LIBRARIES)
    command_fail("at most %d libraries can be timed", MOST_LIBRARIES);
  r->libraries[r->under_test_count] = (library_under_test){.label = label, .path = path};
  return &r->libraries[r->under_test_count++];
}

static void enter_described(bench_request *r, char *text) {
  char *path = strsep(&text, ","), *label = strchr(path, '=') ? strsep(&path, "=") : basename(path);
  library_under_test *c = enter(r, label, strcmp(path, "offblas") ? path : command_library());
  if (!*path || !strcmp(label, r->libraries[0].label))
    command_fail("--against needs a library, and a label other than offblas");
  for (char *item; (item = strsep(&text, ","));)
    if (!strcmp(item, "loop"))
      c->loop = true;
    else if (strchr(item, '=') && c->setting_count < MOST_SETTINGS)
      c->settings[c->setting_count++] = item;
    else
      command_fail("--against: '%s' is neither loop nor one of up to %d NAME=VALUE", item,
                   MOST_SETTINGS);
}

static void enter_nvblas(bench_request *r, const char *path) {
  const char *cpu = getenv("OFFBLAS_CPU_BLAS");
  for (int tile = 2048; tile <= 8192; tile *= 2) {
    library_under_test *c = enter(r, "nvblas", path);
    c->nvblas_tile = tile;
    c->nvblas_cpu = cpu ? cpu : "libopenblas.so.0";
  }
}

/* They become the second and third columns. */
static void enter_forced_sides(bench_request *r) {
  static char gpu[] = "OFFBLAS_MODE=gpu", cpu[] = "OFFBLAS_MODE=cpu";
  enter(r, "", "");
  enter(r, "", "");
  memmove(&r->libraries[3], &r->libraries[1],
          (size_t)(r->under_test_count - 3) * sizeof(library_under_test));
  r->libraries[1] = (library_under_test){
      .label = "gpu", .path = command_library(), .settings = {gpu}, .setting_count = 1};
  r->libraries[2] = (library_under_test){
      .label = "cpu", .path = command_library(), .settings = {cpu}, .setting_count = 1};
}

static bool read_switch(bench_request *r, const char *name) {
  const struct {
    const char *name;
    bool *value;
  } switches[] = {{"csv", &r->csv},
                  {"decisions", &r->decisions},
                  {"fresh-output", &r->method.fresh_output},
                  {"huge-pages", &r->method.huge_pages}};
  if (!strcmp(name, "help") || !strcmp(name, "h"))
    command_help(usage);
  for (size_t i = 0; i < sizeof switches / sizeof *switches; i++)
    if (!strcmp(name, switches[i].name))
      return *switches[i].value = true;
  return false;
}

static void read_option(reading *in, const char *name, char *value) {
  const char *complaint = nullptr;
  if (!strcmp(name, "sweep"))
    in->sweep = value;
  else if (!strcmp(name, "workload"))
    in->workload = value;
  else if (!strcmp(name, "replay"))
    in->replay = value;
  else if (!strcmp(name, "random"))
    in->random = command_number(name, value, 1, 1000000);
  else if (!strcmp(name, "seed"))
    in->seed = command_number(name, value, 0, INT64_MAX - 1);
  else if (!strcmp(name, "largest"))
    in->largest = command_number(name, value, 16, INT32_MAX);
  else if (!strcmp(name, "against"))
    enter_described(in->request, value);
  else if (!strcmp(name, "nvblas"))
    enter_nvblas(in->request, value);
  else if (!strcmp(name, "repeats") || !strcmp(name, "i") || !strcmp(name, "iters"))
    in->request->method.repeats = (int)command_number(name, value, 1, 1000);
  else
    complaint = workload_apply_option(&in->call, name, value);
  if (complaint)
    command_fail("%s. See offblas bench --help", complaint);
}

static void read_word(reading *in, char *word) {
  if (in->size_count == 3)
    command_fail("'%s' is one size too many", word);
  if (isdigit((unsigned char)*word))
    in->sizes[in->size_count++] = command_number("a size", word, 0, INT64_C(1) << 50);
  else if (!in->call.routine && !strcasestr(word, ".csv"))
    read_option(in, "routine", word);
  else if (strcasestr(word, ".csv"))
    in->workload = word;
  else
    command_fail("'%s' is not a size", word);
}

static bool add_sweep(const reading *in) {
  char *end;
  const double from = strtod(in->sweep, &end), to = *end == ':' ? strtod(end + 1, &end) : NAN;
  const bool multiplies = !*end || (*end == ':' && tolower((unsigned char)end[1]) == 'x');
  const double step = *end == ':' ? strtod(end + 1 + multiplies, &end) : 2;
  const double count = multiplies ? log(to / from) / log(step) : (to - from) / step;
  if (*end ||
      !(from >= 1 && to >= from && to < 0x1p50 && step >= 1 && count >= 0 && count < 100000))
    command_fail("--sweep is '%s', but must be like 256:4096, 256:4096:x1.5 or 256:4096:128, with "
                 "under 100000 sizes",
                 in->sweep);
  bool added = true;
  for (int i = 0; added && i <= (int)(count + 1e-9); i++) {
    problem p = in->call;
    int64_t *sizes[] = {&p.m, &p.n, &p.k};
    for (int d = 0; d < 3; d++) /* a size that was given stays fixed */
      if (*sizes[d] < 0)
        *sizes[d] = llround(multiplies ? from * pow(step, i) : from + step * i);
    added = workload_add(&in->request->workload, p, "--sweep");
  }
  return added;
}

static bool add_problems(reading *in) {
  workload *w = &in->request->workload;
  const char *letters = "mnk";
  if (in->size_count && !in->call.routine)
    command_fail("sizes need a routine before them");
  for (int i = 0; i < in->size_count; i++, letters++) {
    while (*letters && !problem_takes(&in->call, *letters))
      letters++;
    if (!*letters)
      command_fail("%s takes two sizes", in->call.routine->name);
    *(*letters == 'm' ? &in->call.m : *letters == 'n' ? &in->call.n : &in->call.k) = in->sizes[i];
  }
  if (in->call.routine && !in->call.precision)
    in->call.precision = 's'; /* rocblas-bench's default */
  bool added = !in->workload || workload_read_csv(w, in->workload, &in->call);
  added = added && (!in->replay || workload_read_replay(w, in->replay, &in->call));
  for (uint64_t state = (uint64_t)in->seed, i = 0; added && i < (uint64_t)in->random; i++) {
    problem p = random_problem(&state, 16, in->largest);
    p.interface = in->call.interface;
    p.row_major = in->call.row_major;
    added = workload_add(w, p, "--random (see --largest)");
  }
  if (added && in->sweep)
    return add_sweep(in);
  return added && (w->count || workload_add(w, in->call, "the call"));
}

void bench_request_read(bench_request *r, int count, char **arguments) {
  reading in = {.request = r, .call = problem_blank(), .seed = 1, .largest = 16384};
  r->method.repeats = 5;
  enter(r, "offblas", command_library());
  for (int i = 0; i < count; i++) {
    char *value = arguments[i] + strspn(arguments[i], "-");
    if (value == arguments[i]) {
      read_word(&in, value);
      continue;
    }
    const char *name = strsep(&value, "=");
    if (!value && read_switch(r, name))
      continue;
    if (!value && ++i == count)
      command_fail("'%s' is not a switch, and has no value. See offblas bench --help",
                   arguments[i - 1]);
    read_option(&in, name, value ? value : arguments[i]);
  }
  if (r->decisions)
    enter_forced_sides(r);
  r->workload.memory =
      command_free_memory() / r->under_test_count; /* each keeps its own operands */
  if (!add_problems(&in))
    command_fail("%s", r->workload.complaint);
}
