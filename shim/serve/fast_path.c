#include "shim/serve/fast_path.h"
#include "shim/report/counters.h"
#include "shim/settings/settings.h"

/* Below this m n k, or a quarter of it if complex, no CPU takes as long as a round trip to a GPU,
 * or as the many steps of a factorisation there. For level 2, k is the increment of x. */
enum { SMALL_VOLUME = 1 << 17, SMALL_LEVEL2 = 1 << 18, SMALL_LAPACK = 1 << 21, ALWAYS = INT32_MAX };

enum { SIDE_BITS = 16, LONGEST_SIDE = (1 << SIDE_BITS) - 1 };
enum { RIGHT_BIT = 2 }; /* set in R, r and CblasRight, and clear in their opposites */

/* Which calls the report or the log must see. A report that a program reads for itself makes do
 * with a sample of the small ones. */
enum { WATCH_NONE, WATCH_SAMPLE, WATCH_ALL };

/* This may run before the vector registers are saved, so it may neither use them nor call anything.
 */
#define BARE ARCH_BEFORE_VECTORS __attribute__((no_sanitize("address", "thread", "undefined")))
#define BARE_INLINE BARE __attribute__((always_inline)) static inline

typedef struct {
  uint64_t m, n, k;
} sizes;

/* Misreading a size is harmless, since the provider gets the call, so 32 bits serve both widths. */
BARE_INLINE uint64_t size_at(const fast_path *f, const uint64_t *words, int i) {
  const uint64_t word = words[f->dimensions[i]];
  return f->by_reference ? *(const uint32_t *)word : (uint32_t)word;
}

BARE_INLINE sizes sizes_of(const fast_path *f, const uint64_t *words) {
  const uint64_t m = size_at(f, words, 0), n = size_at(f, words, 1);
  if (f->has_side) {
    const uint64_t word = words[f->dimensions[2]];
    return (sizes){m, n, (f->by_reference ? *(const uint8_t *)word : word) & RIGHT_BIT ? n : m};
  }
  const uint64_t k = size_at(f, words, 2), other = size_at(f, words, 3);
  return (sizes){m, n, k > other ? k : other};
}

BARE_INLINE bool is_below(sizes s, uint32_t limit) {
  return (s.m | s.n | s.k) < 1 << 20 && s.m * s.n * s.k < limit;
}

BARE_INLINE uint64_t edge(uint64_t box, int i) { return box >> SIDE_BITS * i & LONGEST_SIDE; }

/* Counts a small call, and returns whether it may go unseen. Threads are told apart by their
 * stacks. A call from the provider itself is part of one that has been counted. */
BARE_INLINE bool skips(const binding *b, const uint64_t *words) {
  const object *library = &b->provider->object;
  if (words[ARCH_ARGUMENT_REGISTERS] - library->base < library->size)
    return true;
  const uint64_t row = ((uintptr_t)words >> 22) * 0x9e3779b97f4a7c15U >> 32;
  return __atomic_fetch_add(
             (int64_t *)&counters_skipped[row % SKIP_ROWS].calls[b->fast_path.routine], 1,
             __ATOMIC_RELAXED) %
             SKIP_PERIOD !=
         0;
}

BARE void *fast_path_take(const binding *b, const uint64_t *words) {
  const fast_path *f = &b->fast_path;
  const uint32_t limit = atomic_load_explicit(&f->limit, memory_order_acquire);
  if (!limit || limit == ALWAYS)
    return limit ? b->real : nullptr;
  const sizes s = sizes_of(f, words);
  const uint8_t watch = atomic_load_explicit(&f->watch, memory_order_relaxed);
  if (is_below(s, limit))
    return watch == WATCH_NONE || (watch == WATCH_SAMPLE && skips(b, words)) ? b->real : nullptr;
  const uint64_t box = atomic_load_explicit(&f->box, memory_order_relaxed);
  return watch == WATCH_NONE && s.m <= edge(box, 0) && s.n <= edge(box, 1) && s.k <= edge(box, 2)
             ? b->real
             : nullptr;
}

bool fast_path_is_small(const binding *b, const call *c) {
  const uint32_t limit = b->fast_path.limit;
  return limit && limit != ALWAYS && is_below(sizes_of(&b->fast_path, c->frame->words), limit);
}

/* A call's volume is the product of two sizes and the larger of two more, or the one that its side
 * chooses. LAPACK's work grows at least as m n n. */
static void find_sizes(fast_path *f, const signature *s) {
  const uint8_t *has = s->position;
  const argument k = has[ARG_INCX]   ? ARG_INCX
                     : has[ARG_K]    ? ARG_K
                     : has[ARG_NRHS] ? ARG_NRHS
                                     : ARG_N;
  const bool is_lapack = s->family == FAMILY_LAPACK;
  f->has_side = has[ARG_SIDE] && !is_lapack;
  f->by_reference = s->convention == CONVENTION_FORTRAN;
  f->routine = s->routine;
  f->dimensions[0] = s->slot[has[ARG_M] ? ARG_M : ARG_N];
  f->dimensions[1] = s->slot[ARG_N];
  f->dimensions[2] = s->slot[f->has_side ? ARG_SIDE : k];
  f->dimensions[3] = s->slot[is_lapack ? ARG_N : k];
}

static void review(binding *b) {
  const signature *s = &signatures[b->symbol->signature];
  const uint8_t watch = settings.times_everything || settings.log.on ? WATCH_ALL
                        : settings.keeps_figures                     ? WATCH_SAMPLE
                                                                     : WATCH_NONE;
  uint32_t limit = (s->family == FAMILY_LAPACK ? SMALL_LAPACK
                    : signature_is_level2(s)   ? SMALL_LEVEL2
                                               : SMALL_VOLUME) /
                   (precision_is_complex(s->precision) ? 4 : 1);
  if (s->family == FAMILY_FORWARDED)
    limit = b->returns == RETURN_USUAL && !settings.times_everything ? ALWAYS : 0;
  else if (!b->serves || (settings.mode == MODE_CPU && watch == WATCH_NONE))
    limit = ALWAYS;
  else if (settings.mode == MODE_GPU || s->position[ARG_BATCH] || s->position[ARG_GROUP_COUNT])
    limit = 0;
  b->fast_path.watch = watch;
  b->fast_path.limit = limit;
}

void fast_path_open(binding *b) {
  provider_lock();
  if (b->real && !b->fast_path.is_open) {
    b->fast_path.is_open = true;
    find_sizes(&b->fast_path, &signatures[b->symbol->signature]);
    review(b);
  }
  provider_unlock();
}

void fast_path_review_all(void) {
  provider_lock();
  for (binding *b = bindings; b < bindings + BINDINGS; b++)
    if (b->fast_path.is_open && b->symbol)
      review(b);
  provider_unlock();
}

void fast_path_extend(binding *b, const call *c) {
  if (!b->fast_path.limit)
    return;
  const sizes s = sizes_of(&b->fast_path, c->frame->words);
  const uint64_t box = b->fast_path.box;
  if ((s.m | s.n | s.k) <= LONGEST_SIDE &&
      s.m * s.n * s.k > edge(box, 0) * edge(box, 1) * edge(box, 2))
    b->fast_path.box = s.m | s.n << SIDE_BITS | s.k << 2 * SIDE_BITS;
}
