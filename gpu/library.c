#include "gpu/library.h"

#include <dlfcn.h>
#include <string.h>

void *library_open(const char *const *files) {
  void *library = NULL;
  for (const char *const *file = files; *file && !library; file++)
    library = dlopen(*file, RTLD_LAZY | RTLD_NOLOAD);
  for (const char *const *file = files; *file && !library; file++)
    library = dlopen(*file, RTLD_LAZY | RTLD_LOCAL);
  return library;
}

const char *library_bind(void *library, const wanted_symbol *symbols) {
  for (; symbols->name; symbols++) {
    void *address = dlsym(library, symbols->name);
    if (!address)
      return symbols->name;
    memcpy(symbols->slot, (void *)&address, sizeof address);
  }
  return NULL;
}
