/* Inputs are read-only. Pages that hold no referenced element are unmapped, and all other memory
 * that is not referenced holds NaN, which must neither reach the result nor be overwritten. */
#include "tools/problem/oracle.h"
#include "tools/problem/invoke.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  POISON = 0xff,           /* a NaN in any precision */
  MOST_HOLES = 12000,      /* the kernel limits the number of mappings */
  MOST_POISONED = 1 << 28, /* bytes. Beyond this, zero pages stand in for NaN */
};

typedef struct {
  storage storage;
  int64_t size, page;
  char *mapping, *base;
  size_t bytes;
  bool has_holes, poisoned;
} guarded;

typedef bool visitor(char *begin, size_t bytes, void *data);

static bool each_run(const guarded *g, bool whole_pages, visitor visit, void *data) {
  const storage *s = &g->storage;
  for (int64_t member = 0; member < s->count; member++)
    for (int64_t run = 0, first, last; run < s->runs; run++) {
      storage_run(s, run, &first, &last);
      char *begin = g->base + (member * s->stride + run * s->ld + first) * g->size;
      char *end = begin + (last - first) * g->size;
      if (whole_pages) {
        begin -= (uintptr_t)begin % g->page;
        end += -(uintptr_t)end % g->page;
      }
      if (first < last && !visit(begin, (size_t)(end - begin), data))
        return false;
    }
  return true;
}

static bool each_page_range(const guarded *g, visitor visit, void *data) {
  return g->has_holes ? each_run(g, true, visit, data)
                      : visit(g->mapping + g->page, g->bytes - 2UL * g->page, data);
}

static bool protect(char *begin, size_t bytes, void *access) {
  return !bytes || !mprotect(begin, bytes, *(int *)access); /* qemu refuses an empty range */
}

static bool poison(char *begin, size_t bytes, void *) { return memset(begin, POISON, bytes); }

static bool is_poison(char *begin, size_t bytes, void *) {
  return !bytes || ((unsigned char)*begin == POISON && !memcmp(begin, begin + 1, bytes - 1));
}

static bool digest(char *begin, size_t bytes, void *hash) {
  for (size_t at = 0; at < bytes; at += sizeof(uint32_t))
    *(uint64_t *)hash = *(uint64_t *)hash * 0x9e3779b97f4a7c15U + *(uint32_t *)(begin + at);
  return true;
}

/* The matrix touches one of the two guard pages. */
static bool guard(guarded *g, const problem *p, int matrix, bool at_end) {
  *g = (guarded){
      .storage = problem_storage(p, matrix), .size = problem_element(p), .page = getpagesize()};
  const storage *s = &g->storage;
  const size_t span = (size_t)storage_span(s) * (size_t)g->size, slack = -span % g->page;
  g->bytes = span + slack + 2UL * g->page;
  g->mapping =
      mmap(nullptr, g->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  g->base = g->mapping + g->page + (at_end ? slack : 0);
  const int64_t gap = (s->structure == GENERAL ? s->ld - s->length : s->ld) * g->size;
  g->has_holes = gap > g->page && s->runs * s->count <= MOST_HOLES;
  g->poisoned = (g->has_holes ? s->runs * s->count * (s->length * g->size + g->page)
                              : (int64_t)span) <= MOST_POISONED;
  if (g->mapping == MAP_FAILED || !each_page_range(g, protect, &(int){PROT_READ | PROT_WRITE}))
    return false;
  if (!g->poisoned && !g->has_holes)
    madvise(g->mapping, g->bytes, MADV_HUGEPAGE);
  return !g->poisoned || each_page_range(g, poison, nullptr);
}

static const char *call(const oracle *o, const operands *x) {
  const problem *p = x->problem;
  int64_t (*gpu_calls)(void) = dlsym(o->library, "offblas_gpu_calls");
  invocation v;
  if (!gpu_calls || !invocation_prepare(&v, o->library, x, false))
    return "the library lacks the routine";
  const int64_t before = gpu_calls();
  errno = EDOM;
  feclearexcept(FE_ALL_EXCEPT);
  const int status = invocation_run(&v);
  const bool disturbed = errno != EDOM || fetestexcept(FE_ALL_EXCEPT),
             offloaded = gpu_calls() > before;
  invocation_free(&v);
  if (status)
    return "the call was refused";
  if (o->must_offload && offloaded != (p->alpha != 0 && problem_flops(p) > 0))
    return offloaded ? "a trivial call was offloaded" : "the call was not offloaded";
  return offloaded && disturbed ? "errno or the floating-point flags changed" : nullptr;
}

static const char *run(oracle *o, const problem *p, uint64_t seed, guarded g[MATRICES],
                       uint64_t *hash) {
  operands x = {.problem = p, .seed = seed};
  for (int matrix = A; matrix < MATRICES; matrix++) {
    if (!guard(&g[matrix], p, matrix, seed >> matrix & 1))
      return "there is no memory for the operands";
    x.base[matrix] = g[matrix].base;
  }
  operands_fill(&x);
  for (int matrix = A; matrix < C; matrix++)
    each_page_range(&g[matrix], protect, &(int){PROT_READ});
  const char *complaint = call(o, &x);
  if (complaint)
    return complaint;
  const double error = operands_error(&x);
  o->worst = fmax(o->worst, error);
  if (error > 1)
    return isinf(error) ? "the result holds NaN or Inf" : "the result is wrong";
  if (o->repeats)
    each_run(&g[C], false, digest, hash);
  if (g[C].poisoned &&
      !(each_run(&g[C], false, poison, nullptr) && each_page_range(&g[C], is_poison, nullptr)))
    return "memory outside the result was written";
  return nullptr;
}

const char *oracle_check(oracle *o, const problem *p, uint64_t seed) {
  const char *complaint = nullptr;
  for (uint64_t attempt = 0, first = 0; attempt <= (uint64_t)o->repeats && !complaint; attempt++) {
    guarded g[MATRICES] = {};
    uint64_t hash = 0;
    complaint = run(o, p, seed, g, &hash);
    for (int matrix = A; matrix < MATRICES; matrix++)
      if (g[matrix].bytes && g[matrix].mapping != MAP_FAILED)
        munmap(g[matrix].mapping, g[matrix].bytes);
    first = attempt ? first : hash;
    if (!complaint && hash != first)
      complaint = "the same call gave other bits";
  }
  return complaint;
}
