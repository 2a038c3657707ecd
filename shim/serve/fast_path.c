#include "shim/serve/fast_path.h"
#include "shim/settings/settings.h"

/* Below this m n k, or a quarter of it if complex, no CPU takes as long as a round trip
 * to a GPU. */
enum { SMALL_VOLUME = 1 << 17, SMALL_COPY = 2000000000, FAST_PATH_ALWAYS = INT32_MAX };

enum { SIDE_BITS = 16, LONGEST_SIDE = (1 << SIDE_BITS) - 1 };

__attribute__((target("general-regs-only"), always_inline)) static inline uint64_t
side(uint64_t box, int i) {
  return box >> SIDE_BITS * i & LONGEST_SIDE;
}

/* This runs before the vector registers are saved, so it may neither use them nor call anything. */
__attribute__((target("general-regs-only"), no_sanitize("address", "thread", "undefined"))) void *
fast_path_take(const binding *b, const uint64_t *words) {
  const uint32_t limit = atomic_load_explicit(&b->fast_path.limit, memory_order_acquire);
  if (!limit || limit == FAST_PATH_ALWAYS)
    return limit ? b->real : NULL;
  /* Misreading a size is harmless, since the provider gets the call, so 32 bits
   * serve both widths. */
  uint64_t size[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) {
    const uint64_t word = words[b->fast_path.dimensions[i]];
    size[i] = b->fast_path.by_reference ? *(const uint32_t *)word : (uint32_t)word;
  }
  const bool small = (size[0] | size[1] | size[2] | size[3]) < 1 << 20 &&
                     size[0] * size[1] * (size[2] > size[3] ? size[2] : size[3]) < limit;
  if (small)
    return b->real;
  const uint64_t box = atomic_load_explicit(&b->fast_path.box, memory_order_relaxed);
  return size[0] <= side(box, 0) && size[1] <= side(box, 1) && size[2] <= side(box, 2) ? b->real
                                                                                       : NULL;
}

/* The shortcut's measure is the product of two sizes and the larger of two more. */
static uint32_t fast_path_for(const signature *s, argument sizes[4]) {
  const bool watched = (settings.keeps_figures || settings.log.on) && s->family != FAMILY_COPY;
  const argument m = s->position[ARG_M] ? ARG_M : ARG_N;
  sizes[0] = m;
  sizes[1] = ARG_N;
  sizes[2] = s->family == FAMILY_COPY ? ARG_LDA : s->position[ARG_K] ? ARG_K : m;
  sizes[3] = s->family == FAMILY_COPY ? ARG_LDB : s->position[ARG_K] ? ARG_K : ARG_N;
  if (s->family == FAMILY_FORWARDED || (settings.mode == MODE_CPU && !watched))
    return FAST_PATH_ALWAYS;
  if (s->family == FAMILY_COPY)
    return SMALL_COPY;
  if (watched || settings.mode == MODE_GPU || s->position[ARG_BATCH] ||
      s->position[ARG_GROUP_COUNT])
    return 0;
  return SMALL_VOLUME / (precision_is_complex(s->precision) ? 4 : 1);
}

void fast_path_open(binding *b) {
  const signature *s = &signatures[b->symbol->signature];
  argument sizes[4];
  const uint32_t limit = fast_path_for(s, sizes);
  provider_lock();
  if (b->real && !b->fast_path.limit) {
    for (int i = 0; i < 4; i++)
      b->fast_path.dimensions[i] = s->slot[sizes[i]];
    b->fast_path.by_reference = s->convention == CONVENTION_FORTRAN;
    b->fast_path.limit = b->serves ? limit : FAST_PATH_ALWAYS;
  }
  provider_unlock();
}

void fast_path_review_all(void) {
  argument sizes[4];
  provider_lock();
  for (binding *b = bindings; b < bindings + BINDINGS; b++)
    if (b->fast_path.limit && b->serves)
      b->fast_path.limit = fast_path_for(&signatures[b->symbol->signature], sizes);
  provider_unlock();
}

void fast_path_extend(binding *b, const call *c) {
  /* Without k, the work depends on the side as well as on the sizes. */
  if (!call_has(c, ARG_K))
    return;
  const uint64_t m = (uint64_t)call_integer(c, call_has(c, ARG_M) ? ARG_M : ARG_N),
                 n = (uint64_t)call_integer(c, ARG_N), k = (uint64_t)call_integer(c, ARG_K),
                 box = b->fast_path.box;
  if ((m | n | k) <= LONGEST_SIDE && m * n * k > side(box, 0) * side(box, 1) * side(box, 2))
    b->fast_path.box = m | n << SIDE_BITS | k << 2 * SIDE_BITS;
}
