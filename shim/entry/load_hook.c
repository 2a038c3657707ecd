/* The load hook: how calls reach us while the dynamic loader still chooses the provider.
 *
 * Exporting dgemm_ is not enough. Python loads providers locally, where RTLD_NEXT cannot see them,
 * and two of them may share names and differ in integer width. But glibc's start files give every
 * object an _init that calls __gmon_start__ if anyone defines it, after relocation and before
 * constructors. There we point each new provider's dynamic symbols at thunks, and rewrite the slots
 * that hold its functions already. Whatever the loader binds from then on, it binds to the thunk of
 * the function that it chose.
 *
 * Any step may fail, as when mprotect is refused. Calls then go straight to the provider. */
#include "shim/entry/load_hook.h"
#include "fallback/provider/binding.h"
#include "fallback/provider/copies.h"
#include "shim/decode/signature.h"
#include "shim/numpy/install.h"
#include "shim/report/ledger.h"
#include "shim/settings/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { VERSION_HIDDEN = 0x8000 };
enum { RESERVED_BINDINGS = 4096 }; /* for the routines that are taken */

static struct {
  object self;
  int position, first_new; /* in the loader's list of objects */
  int initial;             /* how many there were at first */
  _Atomic unsigned long long
      adds; /* read first and written last, so it orders the passes for TSan too */
  unsigned long long subs;
  binding *fresh[BINDINGS]; /* made in this pass, sorted by address before slots are rewritten */
  int fresh_count, used;
  bool alive[BINDINGS];
  bool wraps_everything;
  symbol others[BINDINGS]; /* the names of bindings that are only timed */
  _Atomic bool has_provider;
  const char *_Atomic numpy; /* its module, from when that is found until it has been dealt with */
} hook;

static binding *vacant_binding(void) {
  for (int i = hook.fresh_count ? (int)(hook.fresh[hook.fresh_count - 1] - bindings) : SYMBOLS;
       i < BINDINGS; i++)
    if (!bindings[i].symbol)
      return &bindings[i];
  return nullptr;
}

static void wrap(object_editor *editor, Elf64_Sym *entry, const symbol *s) {
  const object *o = editor->object;
  binding *b = vacant_binding();
  provider *p = b ? provider_open(o, s->spelling) : nullptr;
  if (!p || !object_edit(editor, entry))
    return;
  *b = (binding){.provider = p, .symbol = s};
  b->real = (void *)(o->base + entry->st_value);
  __atomic_store_n(&entry->st_value, (uintptr_t)binding_thunk(b) - o->base, __ATOMIC_RELEASE);
  hook.fresh[hook.fresh_count++] = b;
  hook.used = (int)max64(hook.used, b - bindings + 1);
}

/* BLAS and LAPACK name a routine by its type, in lower case. A library's inner functions may be
 * named alike, but never with Fortran's final underscore or CBLAS's prefix. */
static bool is_spelled(const char *name, const spelling *s) {
  const size_t length = strlen(name), before = strlen(s->prefix), after = strlen(s->suffix);
  const bool is_marked =
      s->convention == CONVENTION_CBLAS || (after && s->suffix[after - 1] == '_');
  return is_marked && length >= before + after + 4 && length < sizeof symbols->name &&
         !strncmp(name, s->prefix, before) && !strcmp(name + length - after, s->suffix) &&
         strchr("sdczi", name[before]) &&
         strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

typedef struct {
  object_editor *editor;
  const int *is_blas;
} other_search;

/* Of the spellings that fit, the longest is the name's own. */
static void wrap_other(Elf64_Sym *entry, const char *name, void *data) {
  const other_search *search = data;
  const object *o = search->editor->object;
  int best = -1;
  for (int i = 0; i < SPELLINGS; i++)
    if (is_spelled(name, &spellings[i]) &&
        (best < 0 || strlen(spellings[i].prefix) + strlen(spellings[i].suffix) >
                         strlen(spellings[best].prefix) + strlen(spellings[best].suffix)))
      best = i;
  const binding *b = best >= 0 && search->is_blas[best] > 0 ? vacant_binding() : nullptr;
  if (!b || b >= bindings + BINDINGS - RESERVED_BINDINGS ||
      !object_contains(o, (void *)(o->base + entry->st_value)))
    return;
  symbol *s = &hook.others[b - bindings];
  *s = (symbol){.signature = SIGNATURES - 1, .spelling = (uint8_t)best};
  stpcpy(s->name, name);
  wrap(search->editor, entry, s);
}

/* libblastrampoline only passes calls on to a provider, which is wrapped itself. */
static void wrap_object(const object *o) {
  object_editor editor = {.object = o};
  int is_blas[SPELLINGS] = {}; /* 1 or -1, once it is known */
  bool is_provider = false;
  if (object_lookup(o, "lbt_forward", false))
    return;
  for (const symbol *s = symbols; s < symbols + WRAPPED_SYMBOLS; s++) {
    Elf64_Sym *entry = object_function(o, s->name, s->hash);
    if (entry && !is_blas[s->spelling])
      is_blas[s->spelling] = provider_is_recognisable(o, s->spelling) ? 1 : -1;
    is_provider |= is_blas[s->spelling] > 0;
    if (!entry || !object_contains(o, (void *)(o->base + entry->st_value)))
      continue;
    if (signatures[s->signature].is_from_r ? provider_is_r(o) : is_blas[s->spelling] > 0)
      wrap(&editor, entry, s);
  }
  if (is_provider && hook.wraps_everything)
    object_each_function(o, wrap_other, &(other_search){&editor, is_blas});
  if (is_provider)
    hook.has_provider = true;
  object_edit_end(&editor);
}

/* A binding lives if its object is loaded, and is not a fresh copy at the same address. */
static int find_survivors(struct dl_phdr_info *info, size_t, void *) {
  object o;
  if (!object_read(&o, info))
    return 0;
  for (binding *b = bindings + SYMBOLS; b < bindings + hook.used; b++)
    if (b->symbol && b->provider->object.segments == o.segments)
      hook.alive[b - bindings] = object_lookup(&o, b->symbol->name, false) == binding_thunk(b);
  return 0;
}

static void forget_unloaded(void) {
  memset(hook.alive, 0, sizeof hook.alive);
  dl_iterate_phdr(find_survivors, nullptr);
  for (binding *b = bindings + SYMBOLS; b < bindings + hook.used; b++)
    if (b->symbol && !hook.alive[b - bindings]) {
      provider_close(b->provider);
      b->symbol = nullptr;
    }
}

/* The loader appends to its list, so with nothing unloaded the new objects are those at the end. */
static int visit_for_providers(struct dl_phdr_info *info, size_t, void *) {
  object o;
  if (hook.position++ < hook.first_new || !object_read(&o, info) || copies_include(&o))
    return 0;
  wrap_object(&o);
  if (numpy_is_module(o.path))
    hook.numpy = o.path;
  return 0;
}

static int by_address(const void *a, const void *b) {
  const uintptr_t x = (uintptr_t)(*(binding *const *)a)->real,
                  y = (uintptr_t)(*(binding *const *)b)->real;
  return (x > y) - (x < y);
}

static void redirect(void **slot, const char *name, void *editor) {
  const binding wanted = {.real = *slot}, *key = &wanted;
  binding **hit = (binding **)bsearch((const void *)&key, (const void *)hook.fresh,
                                      (size_t)hook.fresh_count, sizeof(binding *), by_address);
  while (hit && hit > hook.fresh && hit[-1]->real == wanted.real)
    hit--; /* MKL gives one function several names */
  for (; hit && hit < hook.fresh + hook.fresh_count && (*hit)->real == wanted.real; hit++)
    if (!strcmp((*hit)->symbol->name, name) && object_edit(editor, (const void *)slot))
      __atomic_store_n(slot, binding_thunk(*hit), __ATOMIC_RELEASE);
}

/* A library that links OffBLAS and is loaded later has its standard names bound to our exports,
 * which cannot see its own BLAS, or the copy of OffBLAS that it brought. */
static void bind_to_own_library(void **slot, const char *name, void *data) {
  object_editor *editor = data;
  object needed;
  if (!strncmp(name, "offblas_", strlen("offblas_")) ||
      !binding_at(object_lookup(&hook.self, name, false)) ||
      object_lookup(editor->object, name, false))
    return;
  void *own = nullptr;
  for (int i = 0; !own && object_needed(editor->object, i); i++)
    if (object_named(&needed, object_needed(editor->object, i)) && needed.base != hook.self.base)
      own = object_lookup(&needed, name, false);
  if (own && object_edit(editor, (const void *)slot))
    __atomic_store_n(slot, own, __ATOMIC_RELEASE);
}

static int visit_for_slots(struct dl_phdr_info *info, size_t, void *) {
  object o;
  const int position = hook.position++;
  if (position >= hook.first_new && object_read(&o, info)) {
    object_editor editor = {.object = &o};
    if (hook.fresh_count)
      object_each_slot(&o, redirect, &editor);
    if (position >= hook.initial &&
        (object_needs(&o, "liboffblas.so.0") || object_needs(&o, "liboffblas64.so.0")))
      object_each_slot(&o, bind_to_own_library, &editor);
    object_edit_end(&editor);
  }
  return 0;
}

/* Runs as the first callback of a walk, whose recursive lock keeps the list still for the inner
 * ones. */
static int scan(struct dl_phdr_info *info, size_t, void *wants_everything) {
  if (info->dlpi_adds == hook.adds && (!wants_everything || hook.wraps_everything))
    return 1;
  if (wants_everything && !hook.wraps_everything) {
    hook.wraps_everything = true;
    hook.first_new = 0;
  }
  if (info->dlpi_subs != hook.subs) {
    forget_unloaded();
    hook.first_new = 0;
  }
  hook.subs = info->dlpi_subs;
  hook.fresh_count = hook.position = 0;
  dl_iterate_phdr(visit_for_providers, nullptr);
  if (!hook.initial && object_containing(&hook.self, thunks))
    hook.initial = hook.position;
  qsort((void *)hook.fresh, (size_t)hook.fresh_count, sizeof *hook.fresh, by_address);
  hook.position = 0;
  dl_iterate_phdr(visit_for_slots, nullptr);
  hook.first_new = hook.position;
  hook.adds = info->dlpi_adds;
  return 1;
}

static void follow_scan(void) {
  const char *numpy = atomic_exchange(&hook.numpy, nullptr);
  if (numpy)
    numpy_install_later(numpy);
  if (hook.has_provider && settings_report_on_terminal())
    ledger_join(true);
}

void hook_wrap_everything(void) {
  dl_iterate_phdr(scan, &(bool){true});
  follow_scan();
}

/* NOLINTNEXTLINE(*-reserved-identifier,cert-*) */
extern __attribute__((visibility("hidden"))) const char _start[];

/* Where this library is itself the program, it is the server, and hooks nothing. A sanitizer has
 * not started by the first call there. */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-*) */
[[gnu::visibility("default"), gnu::no_sanitize("address", "thread")]] void __gmon_start__(void) {
  if (getauxval(AT_ENTRY) == (uintptr_t)_start)
    return;
  const int error = errno;
  dl_iterate_phdr(scan, nullptr);
  follow_scan();
  errno = error;
}

static int links_us(struct dl_phdr_info *info, size_t, void *self) {
  object o;
  return object_read(&o, info) && object_needs(&o, object_soname(self));
}

static int compare_with_libc(struct dl_phdr_info *info, size_t, void *self) {
  object o;
  return !object_read(&o, info)             ? 0
         : o.base == ((object *)self)->base ? -1
                                            : !strcmp(object_soname(&o), LIBC_SO);
}

/* Preloaded libraries come before libc in the loader's list. One that also stands in for the
 * system's BLAS is what the loader finds under that name. */
static bool is_only_preloaded(object *self) {
  if (dl_iterate_phdr(compare_with_libc, self) > 0 || dl_iterate_phdr(links_us, self))
    return false;
  struct link_map *blas = nullptr;
  void *handle = dlopen(system_blas, RTLD_LAZY | RTLD_NOLOAD);
  const bool stands_in =
      handle && !dlinfo(handle, RTLD_DI_LINKMAP, (void *)&blas) && blas->l_addr == self->base;
  if (handle)
    dlclose(handle);
  dlerror();
  return !stands_in;
}

/* Preloaded, our names would shadow providers that are loaded later, and make dlsym find a BLAS
 * where the program has none; and a provider's own names reach us anyway. A hidden version is
 * passed over by all but code that was linked against it. */
static bool withdraw_exports(const object *self) {
  object_editor editor = {.object = self};
  bool withdrawn = true;
  for (const symbol *s = symbols; s < symbols + SYMBOLS; s++) {
    Elf64_Half *version = &self->versions[object_function(self, s->name, s->hash) - self->symbols];
    withdrawn = withdrawn && object_edit(&editor, version);
    if (withdrawn && spellings[s->spelling].convention != CONVENTION_OFFBLAS)
      *version |= VERSION_HIDDEN;
  }
  object_edit_end(&editor);
  return withdrawn;
}

void hook_start(void) {
  __gmon_start__();
  object self;
  if (object_containing(&self, thunks) && is_only_preloaded(&self))
    withdraw_exports(&self);
}

bool hook_stay(void) {
  object self;
  return object_containing(&self, thunks) && withdraw_exports(&self) &&
         dlopen(self.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

/* R names its BLAS by asking which file dgemm_ lies in. For a thunk, that is the provider. */
[[gnu::visibility("default")]] int dladdr(const void *address, Dl_info *info) {
  const binding *b = binding_at(address);
  return dladdr1(b && b->real ? b->real : address, info, nullptr, 0);
}

/* A program built with AddressSanitizer exits if any library is preloaded before that one's, lest
 * it replace malloc. We replace nothing of the kind. */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-*) */
[[gnu::visibility("default")]] const char *__asan_default_options(void) {
  return "verify_asan_link_order=0";
}
