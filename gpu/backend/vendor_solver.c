#include "gpu/backend/vendor_solver.h"
#include "core/host/dyncall.h"
#include "gpu/backend/discovery.h"
#include "gpu/backend/loader.h"
#include "gpu/backend/vendor_blas.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

static void *_Atomic library;

/* A solver also fails on input that it does not support, which says nothing against the device. */
bool solver_check(device *d, int code, const char *what) {
  const gpu_status failure =
      code == d->vendor->solver->out_of_memory ? GPU_NO_MEMORY : GPU_UNSUITED;
  return device_fail(d, code ? failure : GPU_OK, code, what);
}

bool solver_reserve(device *d, const solver_call *call, int64_t bytes) {
  const int64_t room = call->budget - d->arena.bytes;
  if (bytes > d->workspace.bytes && bytes > room)
    return device_fail(d, GPU_NO_MEMORY, 0, "the solver's workspace");
  return device_reserve(d, &d->workspace, max64(bytes, 1), room);
}

bool solver_prepare(device *d, task_kind kind) {
  static _Atomic bool is_missing;
  const vendor_solver *v = d->vendor->solver;
  if (d->has_blas && !library && !is_missing) {
    library = loader_open(v->files, vendor_blas_library());
    if (!library && !atomic_exchange(&is_missing, true))
      discovery_add_problem("%s was not found", v->files[0]);
  }
  if (!d->has_blas || !library)
    return device_fail(d, GPU_NO_SOLVER, 0, "the solver");
  if ((kind == TASK_SVD && !v->svd) || !v->attach(d, library))
    return device_fail(d, GPU_UNSUITED, 0, "the solver");
  return true;
}

static uint64_t word_for(const device *d, const solver_call *call, char letter, int *length) {
  const vendor_blas *blas = &d->vendor->blas;
  const vendor_solver *v = d->vendor->solver;
  const task *t = &call->task;
  const int64_t words[] = {
      ['m'] = t->a.rows,
      ['n'] = t->a.cols,
      ['k'] = t->values.rows,
      ['M'] = t->b.rows,
      ['N'] = t->b.cols,
      ['A'] = (intptr_t)t->a.data,
      ['a'] = t->a.ld,
      ['B'] = (intptr_t)t->b.data,
      ['b'] = t->b.ld,
      ['p'] = (intptr_t)t->pivots,
      ['v'] = (intptr_t)t->values.data,
      ['u'] = t->a.upper ? blas->upper : blas->lower,
      ['t'] = blas->trans[t->trans],
      ['s'] = t->right ? blas->right : blas->left,
      ['j'] = call->wants_vectors ? v->vectors : v->no_vectors,
      ['f'] = v->first_form + t->form - 1,
      ['w'] = (intptr_t)d->workspace.base,
      ['l'] = *length,
      ['L'] = (intptr_t)length,
      ['i'] = (intptr_t)call->info,
      ['e'] = (intptr_t)call->spare,
  };
  return (uint64_t)words[(int)letter];
}

static bool invoke(device *d, const solver_call *call, const char *letters, const char *suffix,
                   int *length) {
  const precision p = call->task.precision;
  const solver_routine *routine = &d->vendor->solver->routines[call->task.kind];
  char name[64];
  snprintf(name, sizeof name, d->vendor->solver->name_format, d->vendor->blas.letters[p],
           precision_is_complex(p) ? routine->complex_name : routine->real, suffix);
  void *function = dlsym(library, name);
  dyncall_arguments arguments = {.words = {(uintptr_t)d->solver}};
  for (int i = 0; letters[i]; i++)
    arguments.words[i + 1] = word_for(d, call, letters[i], length);
  return solver_check(d, function ? dyncall(function, &arguments) : -1, routine->real);
}

void solver_run(device *d, const solver_call *call) {
  const solver_routine *routine = &d->vendor->solver->routines[call->task.kind];
  int length = 0;
  if (d->status != GPU_OK)
    return;
  if (call->task.kind == TASK_SVD)
    d->vendor->solver->svd(d, library, call);
  else if (!routine->query_arguments ||
           (invoke(d, call, routine->query_arguments, "_bufferSize", &length) &&
            solver_check(d, length < 0 ? -1 : 0, "the workspace's length") &&
            solver_reserve(d, call, (int64_t)length * call->task.a.size)))
    invoke(d, call, routine->arguments, "", &length);
}
