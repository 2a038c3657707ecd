#include "fallback/provider/binding.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

binding bindings[BINDINGS];

/* The object that defines the function at `address`, which may be a thunk. Never this library. */
static bool defining_object(object *o, void *address) {
  const binding *b = binding_at(address);
  return address && !(b && binding_is_export(b)) && object_containing(o, b ? b->real : address);
}

/* Looks for a BLAS through a dlsym handle, under the spelling `first` before any other. */
static provider *provider_through(void *handle, int first) {
  for (int i = 0; i < SPELLINGS; i++) {
    const int spelled = (first + i) % SPELLINGS;
    char name[PROVIDER_NAME];
    object o;
    provider_spell(name, spelled, "dgemm");
    if (spellings[spelled].convention != CONVENTION_OFFBLAS &&
        defining_object(&o, dlsym(handle, name)))
      return provider_open(&o, spelled);
  }
  return NULL;
}

static provider *provider_in(const char *file, int first) {
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  return library ? provider_through(library, first) : NULL;
}

/* The program's own BLAS if it has one in the global scope, or else one that we load. */
static provider *default_provider(int first, const char *cpu_blas) {
  provider *p = provider_through(RTLD_NEXT, first);
  p = p ? p : provider_through(RTLD_DEFAULT, first);
  if (!p && cpu_blas) {
    static _Atomic bool warned;
    void *library = dlopen(cpu_blas, RTLD_NOW | RTLD_LOCAL);
    const char *cause = library ? "it has no dgemm" : dlerror();
    p = library ? provider_through(library, first) : NULL;
    if (!p && !atomic_exchange(&warned, true))
      fprintf(stderr, "offblas: OFFBLAS_CPU_BLAS=%s is ignored: %s\n", cpu_blas, cause);
  }
  for (const char *const *file = system_libraries; *file && !p; file++)
    p = provider_in(*file, first);
  return p;
}

/* Our export stands before whatever the program would have reached, and RTLD_NEXT finds that. */
static binding resolve_export(const symbol *s, const char *cpu_blas) {
  void *next = dlsym(RTLD_NEXT, s->name);
  const binding *wrapped = binding_at(next);
  binding found = {.real = wrapped ? wrapped->real : next,
                   .provider = wrapped ? wrapped->provider : NULL};
  if (!next) {
    found.provider = default_provider(s->spelling, cpu_blas);
    /* The program did not choose this provider's gemmt or batches, and ours are sounder: OpenBLAS
     * 0.3.26's gemmt and 0.3.30's gemm_batch give wrong results or crash. */
    const bool is_ours = strcasestr(s->name, "gemmt") || strcasestr(s->name, "batch");
    found.real = found.provider && !is_ours ? provider_equivalent(found.provider, s) : NULL;
  }
  dlerror(); /* our failed lookups are not the program's */
  return found;
}

void binding_resolve(binding *b, const char *cpu_blas) {
  /* Threads may race to here. They find the same, and none holds a lock while it
   * calls the loader. */
  const symbol *s = binding_is_export(b) ? &symbols[b - bindings] : b->symbol;
  binding found = {0};
  if (binding_is_export(b))
    found = resolve_export(s, cpu_blas);
  provider *p = binding_is_export(b) ? found.provider : b->provider;
  const int bits = p ? provider_bits(p) : 0;

  provider_lock();
  if (!b->resolved) {
    if (binding_is_export(b)) {
      b->provider = p;
      b->symbol = s;
      b->real = found.real;
    }
    b->serves = bits != 0;
    b->is_64 = p && p->spelling == s->spelling ? bits == 64 : spellings[s->spelling].suggests_64;
    b->resolved = true;
  }
  provider_unlock();
}
