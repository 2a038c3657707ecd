/* What happens to a call, from the trampoline on. */
#include "shim/entry.h"
#include "fallback/hook.h"
#include "shim/cpu.h"
#include "shim/offblas.h"
#include "shim/options.h"
#include "shim/serve.h"
#include "shim/tally.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* Below this m n k, or a quarter of it if complex, no CPU takes as long as a round trip
 * to a GPU. */
enum { SMALL_VOLUME = 1 << 17, SMALL_COPY = 2000000000, SHORTCUT_ALWAYS = INT32_MAX };

_Static_assert((int)OFFBLAS_BAD_BATCH == (int)ARG_BATCH, "a status names an argument");

static void configure(void) {
  options_read();
  gpu_configure(&options.gpu);
  tally_start();
}

void entry_initialise(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, configure);
}

__attribute__((constructor)) static void load(void) {
  const int error = errno;
  entry_initialise();
  hook_start();
  errno = error;
}

/* This runs before the vector registers are saved, so it may neither use them nor call anything. */
__attribute__((target("general-regs-only"), no_sanitize("address", "thread", "undefined"))) void *
entry_shortcut(const binding *b, const uint64_t *words) {
  const uint32_t limit = atomic_load_explicit(&b->shortcut.limit, memory_order_acquire);
  if (!limit || limit == SHORTCUT_ALWAYS)
    return limit ? b->real : NULL;
  /* Misreading a size is harmless, since the provider gets the call, so 32 bits
   * serve both widths. */
  uint64_t size[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) {
    const uint64_t word = words[b->shortcut.dimensions[i]];
    size[i] = b->shortcut.by_reference ? *(const uint32_t *)word : (uint32_t)word;
  }
  const bool small = (size[0] | size[1] | size[2] | size[3]) < 1 << 20 &&
                     size[0] * size[1] * (size[2] > size[3] ? size[2] : size[3]) < limit;
  return small ? b->real : NULL;
}

/* The shortcut's measure is the product of two sizes and the larger of two more. */
static uint32_t shortcut_for(const signature *s, argument sizes[4]) {
  const bool watched = (options.keeps_figures || options.log.on) && s->family != FAMILY_COPY;
  const argument m = s->position[ARG_M] ? ARG_M : ARG_N;
  sizes[0] = m;
  sizes[1] = ARG_N;
  sizes[2] = s->family == FAMILY_COPY ? ARG_LDA : s->position[ARG_K] ? ARG_K : m;
  sizes[3] = s->family == FAMILY_COPY ? ARG_LDB : s->position[ARG_K] ? ARG_K : ARG_N;
  if (s->family == FAMILY_FORWARDED || (options.mode == MODE_CPU && !watched))
    return SHORTCUT_ALWAYS;
  if (s->family == FAMILY_COPY)
    return SMALL_COPY;
  if (watched || options.mode == MODE_GPU || s->position[ARG_BATCH] || s->position[ARG_GROUP_COUNT])
    return 0;
  return SMALL_VOLUME / (precision_is_complex(s->precision) ? 4 : 1);
}

static void open_shortcut(binding *b) {
  const signature *s = &signatures[b->symbol->signature];
  argument sizes[4];
  const uint32_t limit = shortcut_for(s, sizes);
  provider_lock();
  if (b->real && !b->shortcut.limit) {
    for (int i = 0; i < 4; i++)
      b->shortcut.dimensions[i] = s->slot[sizes[i]];
    b->shortcut.by_reference = s->convention == CONVENTION_FORTRAN;
    b->shortcut.limit = b->serves ? limit : SHORTCUT_ALWAYS;
  }
  provider_unlock();
}

void entry_review_shortcuts(void) {
  argument sizes[4];
  provider_lock();
  for (binding *b = bindings; b < bindings + BINDINGS; b++)
    if (b->shortcut.limit && b->serves)
      b->shortcut.limit = shortcut_for(&signatures[b->symbol->signature], sizes);
  provider_unlock();
}

void entry_resolve(binding *b) {
  entry_initialise();
  binding_resolve(b, *options.cpu_blas ? options.cpu_blas : NULL);
  open_shortcut(b);
}

/* With nothing to pass a call to, there is no result to give. The loader ends a program in the same
 * way when a symbol is missing. */
static void give_up(const binding *b) {
  fprintf(stderr,
          "offblas: %s: no CPU library has this routine. Install OpenBLAS, or name one in "
          "OFFBLAS_CPU_BLAS\n",
          b->symbol->name);
  _exit(127);
}

void *entry_serve(binding *b, frame *f) {
  thread_state state = state_hold();
  if (!b->resolved)
    entry_resolve(b);
  const call c = {.signature = &signatures[b->symbol->signature], .frame = f, .is_64 = b->is_64};
  const family kind = c.signature->family;
  argument bad = ARG_NONE;
  bool served = b->serves && !(cpu_is_inside && b->real);
  if (served && kind < FAMILY_COPY)
    served = serve_level3(b, &c, &state, &bad);
  else
    served = served && b->real &&
             (kind == FAMILY_COPY ? serve_copy(b, &c)
                                  : kind == FAMILY_LAPACK && serve_lapack(b, &c, &state));
  decision_leave();
  state_restore(state);

  /* A provider's error handler may never return, so it gets the call with nothing
   * of ours pending. */
  if (b->real && (!served || bad))
    return b->real;
  f->result = served ? (int)bad : OFFBLAS_NO_CPU_BLAS;
  if (c.signature->convention == CONVENTION_OFFBLAS)
    return NULL;
  if (!served)
    give_up(b);
  if (bad)
    provider_complain(b->provider, routine_names[c.signature->routine], c.signature->position[bad]);
  return NULL;
}
