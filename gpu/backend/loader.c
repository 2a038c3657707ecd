#include "gpu/backend/loader.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const *client_folders = (const char *const[]){nullptr};

void loader_search_first(const char *const *folders) { client_folders = folders; }

bool loader_folder(void *library, char folder[PATH_MAX]) {
  struct link_map *map;
  if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) || !strchr(map->l_name, '/'))
    return false;
  snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(map->l_name, '/') - map->l_name), map->l_name);
  return true;
}

/* Only absolute folders are searched: nothing is loaded from the working directory. */
static void *open_in(const char *folder, const char *subfolder, const char *const *files) {
  void *library = nullptr;
  for (const char *const *file = files; folder && *folder == '/' && *file && !library; file++) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s%s", folder, subfolder, *file);
    library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  }
  return library;
}

void *loader_open(const char *const *files, void *neighbour) {
  char folder[PATH_MAX];
  void *library =
      neighbour && loader_folder(neighbour, folder) ? open_in(folder, "", files) : nullptr;
  for (const char *const *given = client_folders; *given && !library; given++)
    library = open_in(*given, "", files);
  for (const char *const *file = files; *file && !library; file++)
    library = dlopen(*file, RTLD_LAZY | RTLD_LOCAL);
  library = library ? library : open_in(secure_getenv("ROCM_PATH"), "lib/", files);
  library = library ? library : open_in("/usr/local/cuda", "lib64/", files);
  library = library ? library : open_in("/opt/rocm", "lib/", files);
  glob_t cores = {};
  if (!library)
    glob("/opt/rocm/core-*", GLOB_ONLYDIR, nullptr, &cores);
  for (size_t i = cores.gl_pathc; i > 0 && !library; i--)
    library = open_in(cores.gl_pathv[i - 1], "lib/", files);
  globfree(&cores);
  return library;
}

const char *loader_bind_precision(void *library, char letter, const wanted_symbol *symbols) {
  static thread_local char name[64];
  for (; symbols->name; symbols++) {
    snprintf(name, sizeof name, symbols->name, letter);
    void *address = dlsym(library, name);
    if (!address)
      return name;
    memcpy(symbols->slot, (void *)&address, sizeof address);
  }
  return nullptr;
}

const char *loader_bind(void *library, const wanted_symbol *symbols) {
  return loader_bind_precision(library, 0, symbols);
}
