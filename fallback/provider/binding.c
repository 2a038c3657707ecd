#include "fallback/provider/binding.h"
#include "core/host/safe_write.h"
#include "fallback/provider/copies.h"

#include <dlfcn.h>
#include <string.h>

binding bindings[BINDINGS];

/* Whether the program has relied on us to find a routine. */
static _Atomic bool has_sought;

/* A search for a routine, through one library after another. */
typedef struct {
  const symbol *symbol;
  char routine[PROVIDER_NAME];
  bool is_composed; /* whether we can make it from any BLAS's gemm and the like */
  int bits;         /* of the first BLAS that was found, which the rest must share */
  binding found;
} search;

/* The library in which dlsym finds a routine, under the spelling `first` before any other. */
static provider *provider_through(void *handle, int first, const char *routine) {
  for (int i = 0; i < SPELLINGS; i++) {
    const int spelled = (first + i) % SPELLINGS;
    char name[PROVIDER_NAME];
    object o;
    provider_spell(name, spelled, routine);
    void *address =
        spellings[spelled].convention == CONVENTION_OFFBLAS ? nullptr : dlsym(handle, name);
    if (address && object_defining(&o, name, address) && !copies_include(&o) &&
        provider_is_recognisable(&o, spelled))
      return provider_open(&o, spelled);
  }
  return nullptr;
}

provider *binding_provider_of(const char *library) {
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  provider *p = handle ? provider_through(handle, 0, "dgemm") : nullptr;
  dlerror();
  return p && provider_bits(p) ? p : nullptr;
}

/* Returns whether the search is over. */
static bool try_handle(search *s, void *handle) {
  provider *blas = provider_through(handle, s->symbol->spelling, "dgemm");
  provider *p = s->is_composed ? blas : provider_through(handle, s->symbol->spelling, s->routine);
  if (blas && !s->bits)
    s->bits = provider_bits(blas);
  /* The program did not choose this provider's gemmt or batches, and ours are sounder: OpenBLAS
   * 0.3.26's gemmt and 0.3.30's gemm_batch give wrong results or crash. */
  const bool is_ours = strstr(s->routine, "gemmt") || strstr(s->routine, "batch");
  const bool agrees =
      p && (!s->bits || provider_bits(p) == s->bits || spellings[s->symbol->spelling].suggests_64);
  void *real =
      agrees && !is_ours ? provider_equivalent(p, s->symbol->spelling, s->routine) : nullptr;
  if (!real && !(p && s->is_composed))
    return false;
  s->found = (binding){real, p, .returns = returns_probe(p, s->symbol, real)};
  return true;
}

static bool try_setting(search *s, const char *cpu_blas) {
  static _Atomic bool warned;
  void *library = dlopen(cpu_blas, RTLD_NOW | RTLD_LOCAL);
  const char *cause = library ? "it has no dgemm" : dlerror();
  if (library && provider_through(library, s->symbol->spelling, "dgemm"))
    return try_handle(s, library);
  if (!atomic_exchange(&warned, true))
    safe_print("offblas: OFFBLAS_CPU_BLAS=%s is ignored: %s\n", cpu_blas, cause);
  return false;
}

/* The program's own libraries if it has any in the global scope, and then those that we load. */
static binding seek(const symbol *wanted, bool is_composed, const char *cpu_blas) {
  search s = {wanted, .is_composed = is_composed};
  provider_unspell(s.routine, wanted);
  bool is_over = try_handle(&s, RTLD_NEXT) || try_handle(&s, RTLD_DEFAULT) ||
                 (cpu_blas && try_setting(&s, cpu_blas));
  for (const char *const *file = system_libraries; *file && !is_over; file++) {
    void *library = dlopen(*file, RTLD_NOW | RTLD_LOCAL);
    is_over = library && try_handle(&s, library);
  }
  return s.found;
}

/* Our export stands before whatever the program would have reached, and RTLD_NEXT finds that. But
 * an MKL that we loaded puts its own parts in the global scope, and those must be probed too. */
static binding resolve_export(const symbol *s, bool is_composed, const char *cpu_blas) {
  void *next = dlsym(RTLD_NEXT, s->name);
  const binding *wrapped = binding_at(next);
  binding found = {};
  if (!next || (has_sought && !wrapped)) {
    found = seek(s, is_composed, cpu_blas);
    has_sought = true;
  }
  if (next && found.real != next)
    found = wrapped ? (binding){.real = wrapped->real, .provider = wrapped->provider}
                    : (binding){.real = next};
  if (found.real && copies_own(found.real))
    found.provider = nullptr;
  dlerror(); /* our failed lookups are not the program's */
  return found;
}

void binding_resolve(binding *b, bool is_composed, const char *cpu_blas) {
  /* Threads may race to here. They find the same, and none holds a lock while it calls the loader.
   */
  const symbol *s = binding_symbol(b);
  binding found = {};
  if (binding_is_export(b))
    found = resolve_export(s, is_composed, cpu_blas);
  provider *p = binding_is_export(b) ? found.provider : b->provider;
  const int bits = p ? provider_bits(p) : 0;

  provider_lock();
  if (!b->resolved) {
    if (binding_is_export(b)) {
      b->provider = p;
      b->symbol = s;
      b->returns = found.returns;
      b->real = found.real;
    }
    b->serves = bits != 0;
    b->is_64 = p && p->spelling == s->spelling ? bits == 64 : spellings[s->spelling].suggests_64;
    b->resolved = true;
  }
  provider_unlock();
}
