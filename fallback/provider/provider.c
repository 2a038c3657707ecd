#include "fallback/provider/provider.h"
#include "core/host/dyncall.h"
#include "fallback/provider/binding.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static provider providers[PROVIDERS];
static uint64_t serial;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void provider_lock(void) { pthread_mutex_lock(&lock); }
void provider_unlock(void) { pthread_mutex_unlock(&lock); }

[[gnu::constructor]] static void guard_fork(void) {
  pthread_atfork(provider_lock, provider_unlock, provider_unlock);
}

provider *provider_open(const object *o, int spelled) {
  provider *found = nullptr, *vacant = nullptr;
  provider_lock();
  for (provider *p = providers; p < providers + min64((int64_t)serial + 1, PROVIDERS) && !found;
       p++)
    if (!p->serial)
      vacant = vacant ? vacant : p;
    else if (p->object.segments == o->segments && p->spelling == spelled)
      found = p;
  if (!found && vacant) {
    found = vacant;
    *found =
        (provider){.object = *o, .spelling = spelled, .is_r = provider_is_r(o), .serial = ++serial};
  }
  provider_unlock();
  return found;
}

/* R has routines of its own, but calls BLAS as any program does. */
bool provider_holds(uintptr_t address) {
  bool holds = false;
  provider_lock();
  for (const provider *p = providers; p < providers + min64((int64_t)serial, PROVIDERS); p++)
    holds |= p->serial && !p->is_r && address - p->object.base < p->object.size;
  provider_unlock();
  return holds;
}

void provider_close(provider *p) {
  provider_lock();
  p->serial = 0;
  provider_unlock();
}

/* Not toupper, which follows the program's locale. */
static void to_upper_case(char *text) {
  for (; *text; text++)
    *text = (char)(*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text);
}

void provider_spell(char name[PROVIDER_NAME], int spelled, const char *routine) {
  const spelling *s = &spellings[spelled];
  stpcpy(stpcpy(stpcpy(name, s->prefix), routine), s->suffix);
  if (s->upper_case)
    to_upper_case(name);
}

static void *unwrapped(void *address) {
  const binding *b = binding_at(address);
  return !b ? address : binding_is_export(b) ? nullptr : b->real;
}

static void *spelled_lookup(const object *o, int spelled, const char *routine, bool deep) {
  char name[PROVIDER_NAME];
  provider_spell(name, spelled, routine);
  return unwrapped(object_lookup(o, name, deep));
}

static void *spelled_function(const object *o, int spelled, const char *routine) {
  return spelled_lookup(o, spelled, routine, false);
}

void provider_unspell(char routine[PROVIDER_NAME], const symbol *s) {
  const spelling *spelled = &spellings[s->spelling];
  const char *name = s->name + strlen(spelled->prefix);
  const size_t length = strlen(name) - strlen(spelled->suffix);
  for (size_t i = 0; i < length; i++)
    routine[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
  routine[length] = 0;
}

void *provider_function(const provider *p, const char *routine) {
  return spelled_function(&p->object, p->spelling, routine);
}

/* Any code may name a function dgemm, DGEMM or dgemm_64, as ACML's C interface does. Such a name is
 * Fortran's only where it is an alias of the one with an underscore, as in MKL. */
static bool is_alias(const object *o, int spelled, const char *routine) {
  const spelling *s = &spellings[spelled];
  if (s->convention != CONVENTION_FORTRAN ||
      (*s->suffix && s->suffix[strlen(s->suffix) - 1] == '_'))
    return true;
  char name[PROVIDER_NAME];
  stpcpy(stpcpy(stpcpy(name, routine), s->suffix), "_");
  return unwrapped(object_lookup(o, name, false)) == spelled_function(o, spelled, routine);
}

/* One function with a BLAS name may be anything. A dozen that belong together are a BLAS. */
bool provider_is_recognisable(const object *o, int spelled) {
  enum { FEWEST_ROUTINES = 12 };
  int routines = 0;
  for (const symbol *s = symbols; s < symbols + WRAPPED_SYMBOLS && routines < FEWEST_ROUTINES; s++)
    if (s->spelling == spelled && object_function(o, s->name, s->hash)) {
      char routine[PROVIDER_NAME];
      provider_unspell(routine, s);
      routines += is_alias(o, spelled, routine);
    }
  return routines == FEWEST_ROUTINES &&
         (spellings[spelled].suggests_64 || spelled_function(o, spelled, "isamax") ||
          spelled_function(o, spelled, "ilaver"));
}

bool provider_is_r(const object *o) {
  return object_lookup(o, "Rf_initialize_R", false) != nullptr;
}

/* The index, from 1, that isamax gives for {1, 2, 1} and that count. */
static int index_of_largest(void *isamax, convention style, uint64_t count) {
  const float x[] = {1, 2, 1};
  const uint64_t step = 1;
  if (style == CONVENTION_FORTRAN)
    return dyncall(
        isamax, &(dyncall_arguments){.words = {(uintptr_t)&count, (uintptr_t)x, (uintptr_t)&step}});
  return dyncall(isamax, &(dyncall_arguments){.words = {count, (uintptr_t)x, step}}) + 1;
}

/* Debian's 64-bit libraries use the plain names, and MKL chooses at run time: so ask. */
static int probe_bits(const provider *p) {
  const spelling *s = &spellings[p->spelling];
  void *isamax = spelled_function(&p->object, p->spelling, "isamax");
  void *ilaver = spelled_function(&p->object, p->spelling, "ilaver");
  /* The count is 3 as 32 bits, and negative as 64. */
  if (isamax && index_of_largest(isamax, s->convention, 3) == 2)
    return index_of_largest(isamax, s->convention, 0xffffffff00000003) == 2 ? 32 : 64;
  if (ilaver) {
    int64_t version[3] = {-1, -1, -1};
    dyncall(ilaver, &(dyncall_arguments){.words = {(uintptr_t)version, (uintptr_t)&version[1],
                                                   (uintptr_t)&version[2]}});
    return version[0] == -1 ? -1 : version[0] < 0 ? 32 : 64;
  }
  return s->suggests_64 ? 64 : p->is_r ? 32 : -1;
}

/* Debian's libblas.so.3 of OpenBLAS leaves these to the library that it names. */
static void *find_thread_limit(const object *o) {
  static const char *const names[] = {
      "openblas_get_num_threads",
      "openblas_get_num_threads64_",
      "scipy_openblas_get_num_threads",
      "scipy_openblas_get_num_threads64_",
      "MKL_Get_Max_Threads",
      "flexiblas_get_num_threads",
      "bli_thread_get_num_threads",
  };
  void *found = nullptr;
  for (size_t i = 0; i < sizeof names / sizeof *names && !found; i++)
    found = object_lookup(o, names[i], true);
  return found;
}

int provider_bits(provider *p) {
  static const char *const families[CPU_ROUTINES] = {"gemm",  "symm",  "hemm", "syrk", "herk",
                                                     "syr2k", "her2k", "trmm", "trsm", "gemv"};
  if (!p->bits) {
    const int bits = probe_bits(p);
    void *thread_limit = find_thread_limit(&p->object), *routines[CPU_ROUTINES][PRECISIONS];
    void *pool = object_lookup(&p->object, "gotoblas_pthread", true);
    /* A LAPACK's speed is that of the BLAS which it names. */
    const bool is_lapack_only = !spelled_function(&p->object, p->spelling, "dgemm");
    for (cpu_routine r = 0; r < CPU_ROUTINES; r++)
      for (precision letter = 0; letter < PRECISIONS; letter++) {
        char routine[16] = {"sdcz"[letter]};
        stpcpy(routine + 1, families[r]);
        routines[r][letter] = spelled_lookup(&p->object, p->spelling, routine, is_lapack_only);
      }
    provider_lock();
    if (!p->bits) {
      memcpy((void *)p->routines, (const void *)routines, sizeof routines);
      p->thread_limit = (int (*)(void))thread_limit;
      p->parallel_runner = (parallel_runner)pool;
      p->bits = bits;
    }
    provider_unlock();
  }
  return p->bits > 0 ? p->bits : 0;
}

void *provider_equivalent(provider *p, int spelled, const char *routine) {
  const spelling *asked = &spellings[spelled];
  const bool agrees = asked->convention == spellings[p->spelling].convention &&
                      provider_bits(p) == (asked->suggests_64 ? 64 : 32);
  return p->spelling == spelled || agrees ? provider_function(p, routine) : nullptr;
}

int provider_threads(const provider *p) {
  return p->thread_limit ? (int)max64(0, p->thread_limit()) : 0;
}

void provider_call_xerbla(const provider *p, const char *routine, int position) {
  /* A program's own handler comes first, as it would for the provider's routines. */
  void *xerbla = dlsym(RTLD_DEFAULT, "xerbla_");
  for (int spelled = 0; spelled < SPELLINGS && !xerbla; spelled++)
    if (spellings[spelled].convention == CONVENTION_FORTRAN)
      xerbla = spelled_function(&p->object, spelled, "xerbla");
  char name[PROVIDER_NAME];
  stpcpy(name, routine);
  to_upper_case(name);
  const int64_t info = position; /* reads the same as either width */
  if (xerbla)
    dyncall(xerbla,
            &(dyncall_arguments){.words = {(uintptr_t)name, (uintptr_t)&info, strlen(name)}});
}
