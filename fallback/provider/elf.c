#include "fallback/provider/elf.h"

#include "core/host/arch.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t dynamic_value(const object *o, int64_t tag) {
  for (const Elf64_Dyn *entry = o->dynamic; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

/* glibc relocates these in place, unless the section is read-only, as the vDSO's is. */
static void *dynamic_pointer(const object *o, int64_t tag) {
  const uintptr_t value = dynamic_value(o, tag);
  return (void *)(value && value < o->base ? o->base + value : value);
}

bool object_read(object *o, const struct dl_phdr_info *info) {
  *o = (object){.base = info->dlpi_addr,
                .path = info->dlpi_name,
                .segments = info->dlpi_phdr,
                .segment_count = info->dlpi_phnum};
  for (int i = 0; i < o->segment_count; i++)
    if (o->segments[i].p_type == PT_DYNAMIC)
      o->dynamic = (const Elf64_Dyn *)(o->base + o->segments[i].p_vaddr);
    else if (o->segments[i].p_type == PT_LOAD) /* they come in rising order */
      o->size = o->segments[i].p_vaddr + o->segments[i].p_memsz;
  if (!o->dynamic)
    return false;
  o->symbols = dynamic_pointer(o, DT_SYMTAB);
  o->strings = dynamic_pointer(o, DT_STRTAB);
  o->gnu_hash = dynamic_pointer(o, DT_GNU_HASH);
  o->sysv_hash = dynamic_pointer(o, DT_HASH);
  o->versions = dynamic_pointer(o, DT_VERSYM);
  return o->symbols && o->strings;
}

static const Elf64_Phdr *segment_at(const object *o, uint32_t type, uintptr_t address) {
  for (const Elf64_Phdr *s = o->segments; s < o->segments + o->segment_count; s++)
    if (s->p_type == type && address - (o->base + s->p_vaddr) < s->p_memsz)
      return s;
  return nullptr;
}

bool object_contains(const object *o, const void *address) {
  return segment_at(o, PT_LOAD, (uintptr_t)address) != nullptr;
}

typedef struct {
  object *found;
  const char *name;
  const void *address;
} object_search;

static int try_object(struct dl_phdr_info *info, size_t, void *data) {
  const object_search *s = data;
  return object_read(s->found, info) &&
         (!s->name     ? object_contains(s->found, s->address)
          : s->address ? object_lookup(s->found, s->name, false) == s->address
                       : !strcmp(object_soname(s->found), s->name));
}

bool object_containing(object *o, const void *address) {
  return dl_iterate_phdr(try_object, &(object_search){o, nullptr, address}) != 0;
}

bool object_defining(object *o, const char *name, const void *address) {
  return dl_iterate_phdr(try_object, &(object_search){o, name, address}) != 0;
}

bool object_named(object *o, const char *soname) {
  return dl_iterate_phdr(try_object, &(object_search){o, soname, nullptr}) != 0;
}

uint32_t object_hash(const char *name) {
  uint32_t hash = 5381;
  for (; *name; name++)
    hash = hash * 33 + (unsigned char)*name;
  return hash;
}

static bool defines(const object *o, uint32_t index, const char *name) {
  const Elf64_Sym *s = &o->symbols[index];
  return s->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(s->st_info) == STT_FUNC &&
         !strcmp(o->strings + s->st_name, name);
}

static Elf64_Sym *sysv_function(const object *o, const char *name) {
  uint32_t hash = 0;
  for (const char *c = name; *c; c++) {
    hash = (hash << 4) + (unsigned char)*c;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  const uint32_t count = o->sysv_hash[0], *buckets = o->sysv_hash + 2, *chain = buckets + count;
  for (uint32_t i = count ? buckets[hash % count] : 0; i; i = chain[i])
    if (defines(o, i, name))
      return &o->symbols[i];
  return nullptr;
}

Elf64_Sym *object_function(const object *o, const char *name, uint32_t hash) {
  if (!o->gnu_hash)
    return o->sysv_hash ? sysv_function(o, name) : nullptr;
  const uint32_t count = o->gnu_hash[0], first = o->gnu_hash[1], words = o->gnu_hash[2];
  const uint64_t *bloom = (const uint64_t *)(o->gnu_hash + 4);
  const uint64_t bits = 1ULL << hash % 64 | 1ULL << (hash >> o->gnu_hash[3]) % 64;
  if (!count || (bloom[hash / 64 & (words - 1)] & bits) != bits)
    return nullptr;
  const uint32_t *buckets = (const uint32_t *)(bloom + words), *chain = buckets + count;
  for (uint32_t i = buckets[hash % count]; i; i++) {
    if ((chain[i - first] | 1) == (hash | 1) && defines(o, i, name))
      return &o->symbols[i];
    if (chain[i - first] & 1)
      break;
  }
  return nullptr;
}

/* Only the hash tables say how many symbols there are. In GNU's, the last chain ends with them. */
static uint32_t count_symbols(const object *o) {
  if (!o->gnu_hash)
    return o->sysv_hash ? o->sysv_hash[1] : 0;
  const uint32_t count = o->gnu_hash[0], first = o->gnu_hash[1];
  const uint32_t *buckets = o->gnu_hash + 4 + 2L * o->gnu_hash[2], *chain = buckets + count;
  uint32_t last = 0;
  for (uint32_t i = 0; i < count; i++)
    last = buckets[i] > last ? buckets[i] : last;
  while (last && !(chain[last - first] & 1))
    last++;
  return last + 1;
}

void object_each_function(const object *o, void visit(Elf64_Sym *, const char *, void *),
                          void *data) {
  for (uint32_t i = 1, count = count_symbols(o); i < count; i++)
    if (ELF64_ST_TYPE(o->symbols[i].st_info) == STT_FUNC && o->symbols[i].st_shndx != SHN_UNDEF)
      visit(&o->symbols[i], o->strings + o->symbols[i].st_name, data);
}

const char *object_soname(const object *o) {
  const uintptr_t offset = dynamic_value(o, DT_SONAME);
  return offset ? o->strings + offset : "";
}

const char *object_needed(const object *o, int index) {
  for (const Elf64_Dyn *entry = o->dynamic; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_NEEDED && !index--)
      return o->strings + entry->d_un.d_val;
  return nullptr;
}

bool object_needs(const object *o, const char *soname) {
  const char *needed;
  for (int i = 0; (needed = object_needed(o, i)) && strcmp(needed, soname) != 0; i++) {
  }
  return needed != nullptr;
}

void *object_lookup(const object *o, const char *name, bool deep) {
  const Elf64_Sym *s = object_function(o, name, object_hash(name));
  /* The load hook may be changing the value on another thread. */
  void *found = s ? (void *)(o->base + __atomic_load_n(&s->st_value, __ATOMIC_ACQUIRE)) : nullptr;
  object needed;
  for (int i = 0; deep && !found && object_needed(o, i); i++)
    found =
        object_named(&needed, object_needed(o, i)) ? object_lookup(&needed, name, false) : nullptr;
  return found;
}

void object_each_slot(const object *o, void visit(void **, const char *, void *), void *data) {
  const struct {
    const Elf64_Rela *table;
    size_t bytes, skipped;
  } tables[] = {
      {dynamic_pointer(o, DT_RELA), dynamic_value(o, DT_RELASZ), dynamic_value(o, DT_RELACOUNT)},
      {dynamic_pointer(o, DT_JMPREL), dynamic_value(o, DT_PLTRELSZ), 0},
  };
  for (int t = 0; t < 2; t++)
    for (size_t i = tables[t].skipped; i < tables[t].bytes / sizeof(Elf64_Rela); i++) {
      const Elf64_Rela *r = &tables[t].table[i];
      if (arch_relocation_is_address(ELF64_R_TYPE(r->r_info)) && r->r_offset % sizeof(void *) == 0)
        visit((void **)(o->base + r->r_offset),
              o->strings + o->symbols[ELF64_R_SYM(r->r_info)].st_name, data);
    }
}

bool object_edit(object_editor *e, const void *address) {
  const object *o = e->object;
  const uintptr_t at = (uintptr_t)address, page = (uintptr_t)getpagesize();
  if (e->begin <= at && at < e->end)
    return true;
  const Elf64_Phdr *load = segment_at(o, PT_LOAD, at), *relro = segment_at(o, PT_GNU_RELRO, at);
  if (!load)
    return false;
  /* The loader protects only the whole pages of RELRO. */
  const bool sealed = relro && at < (o->base + relro->p_vaddr + relro->p_memsz) / page * page;
  if (load->p_flags & PF_W && !sealed)
    return true;
  object_edit_end(e);
  const Elf64_Phdr *s = sealed ? relro : load;
  const uintptr_t begin = (o->base + s->p_vaddr) / page * page;
  const uintptr_t end = (o->base + s->p_vaddr + s->p_memsz + (sealed ? 0 : page - 1)) / page * page;
  const int protection = PROT_READ | (load->p_flags & PF_X ? PROT_EXEC : 0);
  /* NOLINTNEXTLINE(*.MmapWriteExec): other threads may be running code in these pages */
  if (mprotect((void *)begin, end - begin, protection | PROT_WRITE))
    return false;
  *e = (object_editor){o, begin, end, protection};
  return true;
}

void object_edit_end(object_editor *e) {
  if (e->end)
    mprotect((void *)e->begin, e->end - e->begin, e->protection);
  e->begin = e->end = 0;
}
