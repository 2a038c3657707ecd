#include "core/host/guard.h"
#include "fallback/cpu/batch.h"
#include "shim/serve/serve.h"

#include <pthread.h>
#include <stdlib.h>

thread_local const signature *serve_forwarding;

typedef struct {
  visit *visit;
  bool (*serve)(visit *);
  bool was_inside, is_served, has_returned;
  const signature *was_forwarding;
} guarded_visit;

static void run(void *data) {
  guarded_visit *g = data;
  visit *v = g->visit;
  state_hold(&v->state);
  g->is_served = g->serve(v);
  free(__atomic_exchange_n(&v->allocated, nullptr, __ATOMIC_SEQ_CST));
  state_restore(&v->state);
  g->has_returned = true;
}

static void leave(void *data) {
  guarded_visit *g = data;
  cpu_is_inside = g->was_inside;
  serve_forwarding = g->was_forwarding;
  if (g->has_returned)
    return;
  free(__atomic_exchange_n(&g->visit->allocated, nullptr, __ATOMIC_SEQ_CST));
  if (g->visit->state.cancel_state == PTHREAD_CANCEL_ENABLE)
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
}

bool visit_run(visit *v, bool (*serve)(visit *)) {
  guarded_visit g = {v, serve, .was_inside = cpu_is_inside, .was_forwarding = serve_forwarding};
  v->state.cancel_state = PTHREAD_CANCEL_DISABLE;
  guard_run(run, leave, &g);
  return g.is_served;
}
