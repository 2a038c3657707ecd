#include "fallback/provider/copies.h"

#include <stddef.h>

bool copies_include(const object *o) {
  return object_lookup(o, "offblas_version", false) != nullptr;
}

bool copies_own(const void *address) {
  object o;
  return object_containing(&o, address) && copies_include(&o);
}

static int find_first(struct dl_phdr_info *info, size_t, void *first) {
  return object_read(first, info) && copies_include(first);
}

bool copies_has_earlier(void) {
  object first;
  return dl_iterate_phdr(find_first, &first) &&
         !object_contains(&first, (void *)copies_has_earlier);
}
