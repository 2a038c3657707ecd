#include "shim/settings/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

settings_table settings;

typedef struct setting {
  const char *name;
  bool (*parse)(const struct setting *self, const char *text);
  void *target;
  const char *choices; /* for the complaint; parse_choice also reads it */
} setting;

/* The index of `text` in a list such as "auto, gpu, cpu", or -1. */
static int index_in(const char *list, const char *text) {
  for (int index = 0; *list; index++) {
    const size_t length = strcspn(list, ",");
    if (length == strlen(text) && !strncasecmp(list, text, length))
      return index;
    list += length + strspn(list + length, ", ");
  }
  return -1;
}

static bool parse_choice(const setting *self, const char *text) {
  const int index = index_in(self->choices, text);
  if (index >= 0)
    *(int *)self->target = index;
  return index >= 0;
}

static bool parse_text(const setting *self, const char *text) {
  return snprintf(self->target, PATH_MAX, "%s", text) > 0;
}

/* The path is made absolute now, since the program may change its folder before we write. */
static bool parse_destination(const setting *self, const char *text) {
  destination *d = self->target;
  char folder[PATH_MAX] = "";
  if (index_in("0, no, off, false", text) >= 0)
    return true;
  if (index_in("1, yes, on, true, stderr", text) < 0) {
    const bool relative = text[0] != '/';
    if (!text[strspn(text, "0123456789")] || (relative && !getcwd(folder, sizeof folder)) ||
        snprintf(d->path, PATH_MAX, "%s%s%s", folder, relative ? "/" : "", text) >= PATH_MAX)
      return false;
  }
  d->on = true;
  return true;
}

/* Not strtod, which follows the program's locale. */
static bool parse_size(const setting *self, const char *text) {
  static const char *const units[] = {"b", "k, kb, kib", "m, mb, mib", "g, gb, gib", "t, tb, tib"};
  double bytes = 0, place = 1;
  for (; isdigit((unsigned char)*text); text++)
    bytes = bytes * 10 + (*text - '0');
  if (*text == '.')
    for (text++; isdigit((unsigned char)*text); text++)
      bytes += (*text - '0') * (place /= 10);
  text += strspn(text, " \t");
  for (int unit = 0; *text && index_in(units[unit], text) < 0; bytes *= 1024)
    if (++unit == sizeof units / sizeof *units)
      return false;
  if (bytes < 64 << 10 || bytes > 0x1p60) /* so small a number has surely lost its unit */
    return false;
  *(int64_t *)self->target = (int64_t)bytes;
  return true;
}

static bool parse_devices(const setting *self, const char *text) {
  gpu_settings *gpu = self->target;
  int count = strcasecmp(text, "all") ? 0 : -1;
  for (char *end; count >= 0 && *text; text = end + strspn(end, ",; \t")) {
    const long ordinal = strtol(text, &end, 10);
    if (!isdigit((unsigned char)*text) || ordinal > 1023 || count == GPU_MOST_DEVICES)
      return false;
    gpu->devices[count++] = (int)ordinal;
  }
  gpu->device_count = count;
  return true;
}

static const setting table[] = {
    {"OFFBLAS_MODE", parse_choice, &settings.mode, "auto, gpu, cpu"},
    {"OFFBLAS_REPORT", parse_destination, &settings.report, "0, 1, a file's path"},
    {"OFFBLAS_LOG", parse_destination, &settings.log, "0, 1, a file's path"},
    {"OFFBLAS_BACKEND", parse_choice, &settings.gpu.backend, "auto, cuda, hip"},
    {"OFFBLAS_KERNELS", parse_choice, &settings.gpu.kernels, "auto, vendor, builtin"},
    {"OFFBLAS_DEVICES", parse_devices, &settings.gpu, "all, or up to 16 numbers such as 0,2"},
    {"OFFBLAS_DEVICE_MEMORY", parse_size, &settings.gpu.memory_cap,
     "a size from 64K, such as 512M or 4G"},
    {"OFFBLAS_CPU_BLAS", parse_text, settings.cpu_blas, "a library"},
};

enum { OPTIONS = sizeof table / sizeof *table };

/* Drops the spaces, line ends and quotes that a file of settings leaves around a value. */
static bool clean(char value[PATH_MAX], const char *text) {
  static const char junk[] = " \t\r\n\"'";
  text += strspn(text, junk);
  size_t length = strlen(text);
  while (length && strchr(junk, text[length - 1]))
    length--;
  snprintf(value, PATH_MAX, "%.*s", (int)length, text);
  return length < PATH_MAX;
}

static void read_entry(const char *entry) {
  const int length = (int)strcspn(entry, "= \t");
  const char *equals = strchr(entry, '=');
  char value[PATH_MAX], names[256] = "", *end = names;
  const bool fits = clean(value, equals ? equals + 1 : "");
  for (const setting *o = table; o < table + OPTIONS; o++) {
    if (!strncasecmp(entry, o->name, (size_t)length) && !o->name[length]) {
      if (*value && !(fits && o->parse(o, value)))
        fprintf(stderr, "offblas: %s=%.*s is ignored. Choices: %s\n", o->name,
                (int)min64(80, (int64_t)strcspn(value, "\r\n")), value, o->choices);
      return;
    }
    end = stpcpy(stpcpy(end, o == table ? "" : ", "), o->name);
  }
  fprintf(stderr, "offblas: %.*s is not a setting. Choices: %s\n", length, entry, names);
}

/* Open MPI, MPICH and Slurm. Slurm's count is a list such as "4(x2),3", whose
 * first number serves. */
static void read_mpi_ranks(gpu_settings *gpu) {
  static const char *const names[][2] = {
      {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
      {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
      {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
  };
  gpu->local_ranks = 1;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const char *rank = secure_getenv(names[i][0]), *ranks = secure_getenv(names[i][1]);
    if (rank && ranks) {
      gpu->local_rank = (int)clamp64(strtol(rank, NULL, 10), 0, SHRT_MAX);
      gpu->local_ranks = (int)clamp64(strtol(ranks, NULL, 10), gpu->local_rank + 1, SHRT_MAX + 1);
      return;
    }
  }
}

void settings_read(void) {
  read_mpi_ranks(&settings.gpu);
  for (char **entry = getauxval(AT_SECURE) ? NULL : environ; entry && *entry; entry++)
    if (!strncasecmp(*entry, "OFFBLAS_", strlen("OFFBLAS_")))
      read_entry(*entry);
  settings.keeps_figures = settings.report.on;
}

void settings_expand(const destination *d, char path[PATH_MAX]) {
  char *to = path;
  for (const char *from = d->path; *from && to < path + PATH_MAX - 16; from++)
    if (from[0] == '%' && from[1] == 'p') {
      to += snprintf(to, 16, "%d", getpid());
      from++;
    } else
      *to++ = *from;
  *to = 0;
}
