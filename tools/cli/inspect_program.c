#include "tools/cli/inspect_program.h"
#include "core/host/arch.h"
#include "tools/cli/command.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every part is read by offset, so a damaged file only ends the search. */
static bool read_at(int file, void *to, size_t bytes, uint64_t offset) {
  return pread(file, to, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool is_dynamic(int file, const Elf64_Ehdr *header) {
  Elf64_Phdr segment;
  for (size_t i = 0; i < header->e_phnum &&
                     read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
       i++)
    if (segment.p_type == PT_INTERP)
      return true;
  return false;
}

static bool is_gemm(const char *name) {
  const char *at = strstr(name, "gemm");
  const size_t prefix = at ? (size_t)(at - name) : 0;
  return prefix && strchr("sdcz", at[-1]) &&
         (prefix == 1 || strstr(name, "cblas_") == name || strstr(name, "scipy_") == name) &&
         strspn(at + 4, "_64") == strcspn(at + 4, "@");
}

static void find_gemm(int file, const Elf64_Ehdr *header, bool *imports, bool *defines) {
  Elf64_Shdr table, strings;
  Elf64_Sym symbol;
  for (size_t i = 0; i < header->e_shnum &&
                     read_at(file, &table, sizeof table, header->e_shoff + i * sizeof table);
       i++) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
        !read_at(file, &strings, sizeof strings, header->e_shoff + table.sh_link * sizeof table))
      continue;
    for (uint64_t at = 0;
         at < table.sh_size && read_at(file, &symbol, sizeof symbol, table.sh_offset + at);
         at += sizeof symbol) {
      char name[48] = "";
      if (pread(file, name, sizeof name - 1, (off_t)(strings.sh_offset + symbol.st_name)) > 0 &&
          is_gemm(name))
        *(symbol.st_shndx == SHN_UNDEF ? imports : defines) = true;
    }
  }
}

static const char *inspect_file(int file) {
  static const char *const unsure = "its BLAS can be reached if it is a shared library, as those "
                                    "of Python, R, Octave and Julia are. "
                                    "offblas run --report shows whether it was";
  struct stat status;
  Elf64_Ehdr header = {};
  bool imports = false, defines = false;
  const bool whole = read_at(file, &header, sizeof header, 0);
  if (!memcmp(header.e_ident, "#!", 2))
    return unsure;
  if (!whole || fstat(file, &status) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return "this is neither a program nor a script";
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
    return "its BLAS cannot be reached: it is not an " ARCH_NAME " program";
  if (!is_dynamic(file, &header))
    return "its BLAS cannot be reached: it is linked statically. Link it again, with -loffblas";
  if (status.st_mode & (S_ISUID | S_ISGID))
    return "its BLAS cannot be reached by preloading: it is setuid or setgid. Link it with "
           "-loffblas";
  find_gemm(file, &header, &imports, &defines);
  if (defines && !imports)
    return "its BLAS cannot be reached: that is linked into it statically. Link it again, with "
           "-loffblas";
  return imports ? "its BLAS can be reached" : unsure;
}

const char *program_inspect(const char *name) {
  const int file = open(command_find_program(name), O_RDONLY | O_NONBLOCK);
  if (file < 0)
    command_fail("%s: %s", name, strerror(errno));
  const char *finding = inspect_file(file);
  close(file);
  return finding;
}
