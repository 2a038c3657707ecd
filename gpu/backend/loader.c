#include "gpu/backend/loader.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

bool loader_folder(void *library, char folder[PATH_MAX]) {
  struct link_map *map;
  if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) || !strchr(map->l_name, '/'))
    return false;
  snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(map->l_name, '/') - map->l_name), map->l_name);
  return true;
}

/* Only absolute roots are searched: nothing is loaded from the working directory. */
static void *open_under(const char *root, const char *pattern, const char *const *files) {
  void *library = NULL;
  for (const char *const *file = files; root && *root == '/' && *file && !library; file++) {
    char path[PATH_MAX + 256];
    glob_t found;
    snprintf(path, sizeof path, "%s/%s%s", root, pattern, *file);
    if (!glob(path, GLOB_BRACE, NULL, &found))
      library = dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL);
    globfree(&found);
  }
  return library;
}

static void *open_named(const char *const *files, int flags) {
  void *library = NULL;
  for (const char *const *file = files; *file && !library; file++)
    library = dlopen(*file, RTLD_LAZY | RTLD_LOCAL | flags);
  return library;
}

/* Our own wheel lies in site-packages/offblas/lib, beside NVIDIA's. */
static void *open_beside_our_wheel(const char *const *files) {
  Dl_info self;
  char folder[PATH_MAX];
  if (!dladdr((void *)loader_open, &self) || !realpath(self.dli_fname, folder))
    return NULL;
  *strrchr(folder, '/') = 0;
  return strstr(folder, "-packages/offblas/") ? open_under(folder, "../../nvidia/*/lib/", files)
                                              : NULL;
}

/* An environment's Python is often run by its path, with no variable to say so. PyTorch, if
 * imported later, shares any library of the same soname, so it had better be the one that it came
 * with. */
static void *open_beside_program(const char *const *files) {
  char folder[PATH_MAX];
  const char *program = (const char *)getauxval(AT_EXECFN);
  if (getauxval(AT_SECURE) || !program || *program != '/')
    return NULL;
  snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(program, '/') - program), program);
  return open_under(folder, "../lib/python3*/site-packages/nvidia/*/lib/", files);
}

void *loader_open(const char *const *files, void *neighbour) {
  static const char in_environment[] = "lib/{,python3*/site-packages/nvidia/*/lib/}";
  char folder[PATH_MAX];
  void *library = open_named(files, RTLD_NOLOAD);
  if (!library && neighbour && loader_folder(neighbour, folder))
    library = open_under(folder, "", files);
  library = library ? library : open_beside_program(files);
  library = library ? library : open_beside_our_wheel(files);
  library = library ? library : open_under(secure_getenv("VIRTUAL_ENV"), in_environment, files);
  library = library ? library : open_under(secure_getenv("CONDA_PREFIX"), in_environment, files);
  library = library ? library : open_named(files, 0);
  library = library ? library : open_under(secure_getenv("ROCM_PATH"), "lib/", files);
  return library ? library : open_under("/", "{usr/local/cuda/lib64,opt/rocm/lib}/", files);
}

const char *loader_bind(void *library, const wanted_symbol *symbols) {
  for (; symbols->name; symbols++) {
    void *address = dlsym(library, symbols->name);
    if (!address)
      return symbols->name;
    memcpy(symbols->slot, (void *)&address, sizeof address);
  }
  return NULL;
}
