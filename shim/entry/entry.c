/* What happens to a call, from the trampoline on. */
#include "shim/entry/entry.h"
#include "fallback/cpu/batch.h"
#include "shim/entry/load_hook.h"
#include "shim/include/offblas.h"
#include "shim/report/counters.h"
#include "shim/serve/fast_path.h"
#include "shim/serve/serve.h"
#include "shim/settings/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

_Static_assert((int)OFFBLAS_BAD_BATCH == (int)ARG_BATCH, "a status names an argument");

static void configure(void) {
  settings_read();
  gpu_configure(&settings.gpu);
  counters_start();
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

void entry_resolve(binding *b) {
  entry_initialise();
  binding_resolve(b, *settings.cpu_blas ? settings.cpu_blas : NULL);
  fast_path_open(b);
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
    provider_call_xerbla(b->provider, routine_names[c.signature->routine],
                         c.signature->position[bad]);
  return NULL;
}
