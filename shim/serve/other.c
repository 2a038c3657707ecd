/* Times a call of a routine that OffBLAS does not take, and knows nothing of. */
#include "core/host/guard.h"
#include "fallback/cpu/batch.h"
#include "shim/report/counters.h"
#include "shim/serve/serve.h"

#include <errno.h>

static thread_local bool is_timing;

typedef struct {
  const binding *binding;
  frame *frame;
} other_call;

static void run(void *data) {
  const other_call *c = data;
  char routine[PROVIDER_NAME];
  is_timing = true;
  const call_timer timer = counters_begin();
  arch_forward(c->binding->real, c->frame);
  const int error = errno;
  provider_unspell(routine, c->binding->symbol);
  counters_add_other(routine, &timer);
  errno = error;
}

static void leave(void *) { is_timing = false; }

/* A library's own threads make inner calls too, which only their caller's address gives away. */
bool serve_other(const binding *b, frame *f) {
  const uintptr_t caller = f->words[ARCH_ARGUMENT_REGISTERS];
  if (is_timing || cpu_is_inside || serve_forwarding ||
      (b->provider && caller - b->provider->object.base < b->provider->object.size))
    return false;
  guard_run(run, leave, &(other_call){b, f});
  return true;
}
