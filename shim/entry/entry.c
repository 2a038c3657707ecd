/* What happens to a call, from the trampoline on. */
#include "shim/entry/entry.h"
#include "core/host/safe_write.h"
#include "core/host/shelter.h"
#include "fallback/cpu/batch.h"
#include "gpu/gpu.h"
#include "shim/entry/load_hook.h"
#include "shim/include/offblas.h"
#include "shim/report/counters.h"
#include "shim/serve/fast_path.h"
#include "shim/serve/serve.h"
#include "shim/settings/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void configure(void) {
  settings_read();
  gpu_configure(&settings.gpu);
  counters_start();
}

void entry_initialise(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, configure);
}

[[gnu::constructor]] static void load(void) {
  const int error = errno;
  entry_initialise();
  hook_start();
  if (settings.report.on)
    hook_wrap_everything();
  if (settings_report_on_terminal())
    ledger_join(false);
  errno = error;
}

static void resolve(void *b) {
  entry_initialise();
  const signature *s = &signatures[binding_symbol(b)->signature];
  binding_resolve(b, s->position[ARG_ALPHA] && !signature_is_level2(s),
                  *settings.cpu_blas ? settings.cpu_blas : nullptr);
  fast_path_open(b);
}

void entry_resolve(binding *b) { shelter_run(resolve, b); }

/* With nothing to pass a call to, there is no result to give. The loader ends a program in the same
 * way when a symbol is missing. */
static void give_up(const binding *b) {
  safe_print("offblas: %s: no CPU library has this routine. Install OpenBLAS, or name one in "
             "OFFBLAS_CPU_BLAS\n",
             b->symbol->name);
  _exit(127);
}

static bool serve(visit *v) {
  binding *b = v->binding;
  if (!b->resolved)
    entry_resolve(b);
  const signature *s = v->call.signature = &signatures[b->symbol->signature];
  v->call.is_64 = b->is_64;
  if (!b->serves || s->family == FAMILY_FORWARDED || (cpu_is_inside && b->real))
    return false;
  return s->family == FAMILY_LAPACK ? serve_lapack(v)
         : signature_is_level2(s)   ? serve_level2(v)
                                    : serve_level3(v);
}

static bool is_other(const binding *b) {
  return signatures[b->symbol->signature].family == FAMILY_FORWARDED;
}

static void *pass_on_other(const binding *b, frame *f) {
  return settings.times_everything && serve_other(b, f) ? nullptr : b->real;
}

void *entry_serve(binding *b, frame *f) {
  if (b->resolved && b->real && b->returns == RETURN_USUAL && is_other(b))
    return pass_on_other(b, f);
  visit v = {b, {.frame = f}, .state = {}};
  const bool is_served = visit_run(&v, serve);
  const signature *s = v.call.signature;
  const argument fault = v.fault;
  if (b->real && b->returns != RETURN_USUAL) {
    returns_convert(b->returns, b->real, f->words, f->vectors);
    return nullptr;
  }
  if (b->real && is_other(b))
    return pass_on_other(b, f);
  /* A provider's error handler may never return, so it gets the call with nothing of ours pending.
   */
  if (b->real && (!is_served || fault))
    return b->real;
  f->result = is_served ? argument_status[fault] : OFFBLAS_NO_CPU_BLAS;
  if (s->convention == CONVENTION_OFFBLAS)
    return nullptr;
  if (!is_served)
    give_up(b);
  if (fault)
    provider_call_xerbla(b->provider, routine_names[s->routine], s->position[fault]);
  return nullptr;
}
