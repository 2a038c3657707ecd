#include "core/host/guard.h"

#include <pthread.h>
#include <unwind.h>

/* glibc's older form of cleanup handler. Cancellation runs these, and so does longjmp, for each
 * frame that it skips: see nptl/pthread_cleanup_upto.c. The headers no longer declare them. */
/* NOLINTBEGIN(*-reserved-identifier) */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int execute);
/* NOLINTEND(*-reserved-identifier) */

typedef struct guard {
  struct _pthread_cleanup_buffer handler;
  void (*cleanup)(void *), *data;
  struct guard *outer;
} guard;

static thread_local guard *innermost;

static void leave(void *argument) {
  const guard *g = argument;
  g->cleanup(g->data);
  innermost = g->outer;
}

/* The unwinder calls this as an exception passes through call_body. A personality routine of our
 * own needs no libgcc_s, unlike the compiler's. Cancellation is a forced unwind, and glibc runs the
 * handler for that itself. */
[[gnu::used]] _Unwind_Reason_Code guard_personality(int, _Unwind_Action actions) {
  if (actions & _UA_CLEANUP_PHASE && !(actions & _UA_FORCE_UNWIND))
    _pthread_cleanup_pop(&innermost->handler, 1);
  return _URC_CONTINUE_UNWIND;
}

[[gnu::noinline]] static void call_body(void (*body)(void *), void *data) {
  __asm__ volatile(".cfi_personality 0x1b, guard_personality"); /* a 32-bit relative address */
  body(data);
  __asm__ volatile(""); /* no tail call, so that this frame stays on the stack */
}

void guard_run(void (*body)(void *), void (*cleanup)(void *), void *data) {
  guard g = {.cleanup = cleanup, .data = data, .outer = innermost};
  _pthread_cleanup_push(&g.handler, leave, &g);
  innermost = &g;
  call_body(body, data);
  leave(&g);
  _pthread_cleanup_pop(&g.handler, 0);
}
