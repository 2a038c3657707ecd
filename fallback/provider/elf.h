/* A loaded ELF object: its dynamic symbols, and its slots that hold the addresses of symbols.
 * None of this takes the dynamic loader's main lock or changes what dlerror returns. */
#pragma once

#include <link.h>
#include <stdint.h>

typedef struct {
  uintptr_t base, size; /* its addresses are below their sum */
  const char *path;
  const Elf64_Phdr *segments;
  int segment_count;
  const Elf64_Dyn *dynamic;
  Elf64_Sym *symbols;
  const char *strings;
  const uint32_t *gnu_hash, *sysv_hash;
  Elf64_Half *versions;
} object;

/* False for an object with no dynamic symbols. */
bool object_read(object *o, const struct dl_phdr_info *info);

bool object_containing(object *o, const void *address);
bool object_contains(const object *o, const void *address);

/* The object whose symbol of that name has that value, which may lie outside it. */
bool object_defining(object *o, const char *name, const void *address);

uint32_t object_hash(const char *name);

/* The function of that name that the object itself defines, or nullptr. */
Elf64_Sym *object_function(const object *o, const char *name, uint32_t hash);

void object_each_function(const object *o, void visit(Elf64_Sym *, const char *name, void *data),
                          void *data);

/* The address of such a function. With `deep`, the libraries that it names are searched too. */
void *object_lookup(const object *o, const char *name, bool deep);

const char *object_soname(const object *o);
bool object_needs(const object *o, const char *soname);
/* The soname of the index-th library that it needs, or nullptr. */
const char *object_needed(const object *o, int index);
/* The loaded object that has that soname. */
bool object_named(object *o, const char *soname);

/* Calls `visit` on each slot that the loader fills with a symbol's address. */
void object_each_slot(const object *o, void visit(void **slot, const char *name, void *data),
                      void *data);

/* Writes to an object, whose pages may be read-only. Start from {.object = o}. */
typedef struct {
  const object *object;
  uintptr_t begin, end; /* the pages that are unprotected now */
  int protection;
} object_editor;

/* Whether `address` can now be written. */
bool object_edit(object_editor *e, const void *address);
void object_edit_end(object_editor *e);
