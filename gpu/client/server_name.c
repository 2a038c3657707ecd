#include "gpu/client/server_name.h"
#include "core/host/hash.h"
#include "core/host/intmath.h"
#include "core/host/resource_limits.h"
#include "gpu/queue/message.h"
#include "gpu/queue/sonames.h"

#include <dlfcn.h>
#include <glob.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool holds_vendor_library(const char *folder) {
  static const char *const files[] = {VENDOR_FILES};
  char path[PATH_MAX + 32];
  for (int i = 0; i < COUNT_OF(files); i++) {
    snprintf(path, sizeof path, "%s/%s", folder, files[i]);
    if (!access(path, F_OK))
      return true;
  }
  return false;
}

/* Any server searches libc's own folder, which R, for one, puts in LD_LIBRARY_PATH. */
static bool is_system_folder(const char *folder) {
  char path[PATH_MAX];
  Dl_info libc;
  return dladdr((void *)glob, &libc) && realpath(libc.dli_fname, path) &&
         !strncmp(path, folder, strlen(folder)) && strrchr(path, '/') == path + strlen(folder);
}

static void add_folder(server_name *name, const char *folder) {
  char *added = name->folders[name->folder_count];
  if (name->folder_count == MOST_FOLDERS || !holds_vendor_library(folder) ||
      !realpath(folder, added) || is_system_folder(added))
    return;
  for (int i = 0; i < name->folder_count; i++)
    if (!strcmp(name->folders[i], added))
      return;
  name->folder_count++;
}

/* Only absolute roots are searched: nothing is loaded from the working directory unasked. */
static void add_matches(server_name *name, const char *root, int root_length, const char *pattern) {
  char path[PATH_MAX + 64];
  glob_t found;
  if (!root || *root != '/')
    return;
  snprintf(path, sizeof path, "%.*s/%s", root_length, root, pattern);
  if (!glob(path, GLOB_BRACE | GLOB_ONLYDIR, nullptr, &found))
    for (size_t i = 0; i < found.gl_pathc; i++)
      add_folder(name, found.gl_pathv[i]);
  globfree(&found);
}

static void add_beside(server_name *name, const char *file, const char *pattern) {
  if (file && *file == '/')
    add_matches(name, file, (int)(strrchr(file, '/') - file), pattern);
}

/* An environment's Python is often run by its path, with no variable to say so. Our own wheel lies
 * in site-packages/offblas/lib, beside the vendors'. */
static void find_folders(server_name *name, const char *library, const char *program) {
  static const char in_environment[] = "lib/{,python3*/site-packages/{nvidia/*,_rocm_sdk_*}/lib/}";
  name->folder_count = 0;
  if (getauxval(AT_SECURE))
    return;
  add_beside(name, program ? program : (const char *)getauxval(AT_EXECFN),
             "../lib/python3*/site-packages/{nvidia/*,_rocm_sdk_*}/lib/");
  if (strstr(library, "-packages/offblas/"))
    add_beside(name, library, "../../{nvidia/*,_rocm_sdk_*}/lib/");
  add_matches(name, getenv("VIRTUAL_ENV"), PATH_MAX, in_environment);
  add_matches(name, getenv("CONDA_PREFIX"), PATH_MAX, in_environment);
  for (const char *rest = getenv("LD_LIBRARY_PATH"); rest && *rest; rest += !!*rest) {
    char folder[PATH_MAX];
    const size_t length = strcspn(rest, ":;");
    snprintf(folder, sizeof folder, "%.*s", (int)length, rest);
    if (length)
      add_folder(name, folder);
    rest += length;
  }
}

static bool steers_a_gpu(const char *entry) {
  static const char *const prefixes[] = {"CUDA_", "CUBLAS_", "CUSOLVER", "NVIDIA_", "HIP_",
                                         "HSA_",  "ROC",     "AMD_",     "TENSILE_"};
  for (int i = 0; i < COUNT_OF(prefixes); i++)
    if (!strncmp(entry, prefixes[i], strlen(prefixes[i])))
      return true;
  return memmem(entry, strcspn(entry, "="), "GPU", 3) != nullptr;
}

static uint64_t hash_surroundings(uint64_t hash) {
  static const char *const namespaces[] = {"/proc/self/ns/mnt", "/proc/self/ns/pid",
                                           "/proc/self/ns/cgroup"};
  static const int resources[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU};
  for (int i = 0; i < COUNT_OF(namespaces); i++) {
    struct stat file = {};
    stat(namespaces[i], &file);
    hash = hash_word(hash, file.st_ino);
  }
  for (int i = 0; i < COUNT_OF(resources); i++) {
    struct rlimit limit = {};
    getrlimit(resources[i], &limit);
    hash = hash_word(hash, limit.rlim_max);
  }
  uint64_t variables = 0; /* in any order */
  for (char **entry = getauxval(AT_SECURE) ? nullptr : environ; entry && *entry; entry++)
    variables += steers_a_gpu(*entry) ? hash_word(0, hash_text(HASH_START, *entry)) : 0;
  return hash_word(hash_word(hash_word(hash, variables), limits_group_hash()), getegid());
}

void server_name_prefix(char prefix[48]) {
  snprintf(prefix, 48, "offblas/%u/%08x/", geteuid(),
           (unsigned)hash_text(HASH_START, secure_getenv("XDG_RUNTIME_DIR")));
}

socklen_t server_name_address(struct sockaddr_un *address, const char *text) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s", text);
  return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

void server_name_find(server_name *name, const char *library, const char *program, int backend) {
  char text[80];
  find_folders(name, library, program);
  uint64_t hash = hash_surroundings(hash_word(message_build(), (uint64_t)backend));
  for (int i = 0; i < name->folder_count; i++)
    hash = hash_text(hash, name->folders[i]);
  server_name_prefix(text);
  snprintf(text + strlen(text), 17, "%016lx", hash);
  name->length = server_name_address(&name->address, text);
}
