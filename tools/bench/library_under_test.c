#include "tools/bench/library_under_test.h"
#include "core/host/clock.h"
#include "tools/problem/invoke.h"

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RUNS = 1001, MALLOC_OFFSET = 16 };
static constexpr double least_timed_seconds = 0.01;
static constexpr double needs_no_warming = 0.04;
static constexpr double most_warming_seconds = 4;
static constexpr double earning_seconds = 0.8;

typedef struct {
  problem problem; /* with no routine, a request for the ceilings of its precision */
  method method;
  double timeout;
} request;

typedef struct {
  timing timing;
  double link, rate;
} reply;

static void *library;
static int64_t (*gpu_calls)(void);

/* Plain pageable memory, aligned as malloc's is. It is kept from case to case, so it is touched. */
static bool place(operands *x, const method *how) {
  static char *arena;
  static size_t capacity;
  size_t offsets[MATRICES + 1] = {};
  for (int matrix = A; matrix < MATRICES; matrix++) {
    const storage s = problem_storage(x->problem, matrix);
    const size_t bytes =
        (size_t)storage_span(&s) * (size_t)problem_element(x->problem) + MALLOC_OFFSET;
    offsets[matrix + 1] = offsets[matrix] + bytes + -bytes % (size_t)getpagesize();
  }
  if (!arena || offsets[MATRICES] > capacity) {
    arena = capacity ? mremap(arena, capacity, offsets[MATRICES], MREMAP_MAYMOVE)
                     : mmap(nullptr, offsets[MATRICES], PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
      return false;
    capacity = offsets[MATRICES];
    if (how->huge_pages)
      madvise(arena, capacity, MADV_HUGEPAGE);
  }
  for (int matrix = A; matrix < MATRICES; matrix++)
    x->base[matrix] = arena + offsets[matrix] + MALLOC_OFFSET;
  return true;
}

static double run_once(invocation *v, const method *how, bool *on_gpu) {
  const problem *p = v->operands->problem;
  const storage c = problem_storage(p, C);
  if (how->fresh_output && p->beta == 0 && !p->in_place)
    madvise(v->operands->base[C] - MALLOC_OFFSET,
            (size_t)storage_span(&c) * (size_t)problem_element(p), MADV_DONTNEED);
  const int64_t before = gpu_calls ? gpu_calls() : 0;
  const double began = clock_seconds();
  invocation_run(v);
  const double seconds = clock_seconds() - began;
  *on_gpu = gpu_calls && gpu_calls() > before;
  return seconds;
}

/* OffBLAS, unless it is held to one side. */
static bool may_calibrate(void) {
  const char *mode = getenv("OFFBLAS_MODE");
  return gpu_calls && !(mode && (!strcasecmp(mode, "gpu") || !strcasecmp(mode, "cpu")));
}

/* The first call warms up, and is the one that is checked. If one run is asked for, a long first
 * one on the CPU serves. On the GPU it may have loaded kernels. */
static timing time_problem(const request *r, bool loop) {
  static uint64_t seed;
  operands x = {.problem = &r->problem, .seed = ++seed};
  invocation v;
  if (!place(&x, &r->method))
    return (timing){.result_kind = CRASHED};
  if (!invocation_prepare(&v, library, &x, loop))
    return (timing){.result_kind = LACKS_ROUTINE};
  operands_fill(&x);
  double runs[MOST_RUNS], total = 0;
  timing t = {};
  t.seconds = run_once(&v, &r->method, &t.on_gpu);
  const bool is_enough =
      r->method.repeats == 1 && !may_calibrate() && !t.on_gpu && t.seconds > needs_no_warming;
  t.result_kind = operands_error(&x) > 1 ? WRONG : TIMED;
  int count = 0;
  /* Repeating in place would drive the values out of range. */
  const int most =
      r->problem.in_place || cabs(r->problem.beta) > 1 || r->problem.alpha != 1 ? 25 : MOST_RUNS;
  while (t.result_kind == TIMED && !is_enough &&
         (count < r->method.repeats || (total < least_timed_seconds && count < most))) {
    total += runs[count++] = run_once(&v, &r->method, &t.on_gpu);
    if (count == 1 && count < r->method.repeats && fmin(t.seconds, runs[0]) > r->timeout)
      t.result_kind = CUT_SHORT;
  }
  qsort(runs, (size_t)count, sizeof *runs, clock_shorter_first);
  t.seconds = count ? (runs[count / 2] + runs[(count - 1) / 2]) / 2 : t.seconds;
  invocation_free(&v);
  return t;
}

static bool measure_gpu(char precision, reply *out) {
  int (*measure)(char, double *, double *) = dlsym(library, "offblas_measure_gpu");
  return measure && !measure(precision, &out->link, &out->rate);
}

/* OffBLAS moves to the GPU once a program has done enough work to repay starting it, and pays for
 * calibration out of what it then saves. So this puts it in the state of a program under way. */
static void warm_up(void) {
  const char *mode = getenv("OFFBLAS_MODE");
  request r = {.problem = problem_blank(), .method = {.repeats = 1}, .timeout = INFINITY};
  if (!gpu_calls || (mode && !strcasecmp(mode, "cpu")) || !measure_gpu('s', &(reply){}))
    return;
  problem_set(&r.problem, "routine", "sgemm");
  r.problem.n = 2048;
  problem_complete(&r.problem);
  timing t = {};
  for (const double began = clock_seconds();
       !t.on_gpu && clock_seconds() - began < most_warming_seconds;)
    t = time_problem(&r, false);
  r.method.repeats = (int)fmin(earning_seconds / t.seconds, MOST_RUNS);
  if (t.on_gpu && r.method.repeats && may_calibrate())
    time_problem(&r, false);
}

static void configure_nvblas(const library_under_test *c) {
  const int file = memfd_create("nvblas.conf", 0);
  char path[32];
  dprintf(file,
          "NVBLAS_LOGFILE /dev/null\nNVBLAS_CPU_BLAS_LIB %s\nNVBLAS_GPU_LIST 0\n"
          "NVBLAS_TILE_DIM %d\nNVBLAS_AUTOPIN_MEM_ENABLED\n",
          c->nvblas_cpu, c->nvblas_tile);
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  setenv("NVBLAS_CONFIG_FILE", path, 1);
}

static void serve(const library_under_test *c, int socket) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(STDERR_FILENO, STDOUT_FILENO); /* a library's chatter must not land in the table */
  setenv("OFFBLAS_REUSE", "0", 0);    /* calls are repeated on the same data, and must upload it */
  for (int i = 0; i < c->setting_count; i++)
    putenv(c->settings[i]);
  if (c->nvblas_tile)
    configure_nvblas(c);
  library = dlopen(c->path, RTLD_NOW);
  if (!library)
    fprintf(stderr, "offblas bench: %s\n", dlerror());
  gpu_calls = library ? dlsym(library, "offblas_gpu_calls") : nullptr;
  warm_up();
  for (request r; recv(socket, &r, sizeof r, 0) == sizeof r;) {
    reply out = {.timing = {.result_kind = NO_LIBRARY}};
    if (library && r.problem.routine)
      out.timing = time_problem(&r, c->loop);
    else if (library && measure_gpu(r.problem.precision, &out))
      out.timing.result_kind = TIMED;
    send(socket, &out, sizeof out, MSG_NOSIGNAL);
  }
  _exit(0);
}

static reply ask(library_under_test *c, const request *r) {
  reply out = {.timing = {.result_kind = CRASHED}};
  int pair[2];
  if (!c->process) {
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
      return out;
    c->process = fork();
    close(pair[c->process != 0]);
    if (!c->process)
      serve(c, pair[1]);
    c->socket = pair[0];
  }
  if (c->process > 0 && !kill(c->process, SIGCONT) &&
      send(c->socket, r, sizeof *r, MSG_NOSIGNAL) > 0 &&
      recv(c->socket, &out, sizeof out, 0) == sizeof out)
    kill(c->process, SIGSTOP);
  else
    under_test_dismiss(c);
  return out;
}

timing under_test_time(library_under_test *c, const problem *p, const method *how, double timeout) {
  return ask(c, &(request){*p, *how, timeout}).timing;
}

bool under_test_ceilings(library_under_test *c, char precision, double *link, double *rate) {
  const reply out = ask(c, &(request){.problem = {.precision = precision}});
  *link = out.link;
  *rate = out.rate;
  return out.timing.result_kind == TIMED;
}

void under_test_dismiss(library_under_test *c) {
  if (c->process > 0) {
    kill(c->process, SIGKILL);
    waitpid(c->process, nullptr, 0);
  }
  if (c->process)
    close(c->socket);
  c->process = 0;
}
