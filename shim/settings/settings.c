#include "shim/settings/settings.h"
#include "core/host/safe_write.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

settings_table settings = {.gpu.linger = 300LL * 1000000000};

static const char modes[] = "auto, gpu, cpu";
static const char yes[] = "1, yes, on, true", no[] = "0, no, off, false";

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

int settings_mode_named(const char *name) { return index_in(modes, name); }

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
  if (index_in(no, text) >= 0)
    return true;
  if (index_in(yes, text) < 0 && strcasecmp(text, "stderr") != 0) {
    const bool relative = text[0] != '/';
    if (!text[strspn(text, "0123456789")] || (relative && !getcwd(folder, sizeof folder)) ||
        snprintf(d->path, PATH_MAX, "%s%s%s", folder, relative ? "/" : "", text) >= PATH_MAX)
      return false;
  }
  d->on = true;
  return true;
}

typedef struct {
  const char *names;
  double size;
} unit;

/* A number times its unit, or -1. The first unit is the default. Not strtod, which follows the
 * program's locale. */
static double read_quantity(const char *text, const unit *units, int count) {
  double number = 0, place = 1;
  const char *begin = text;
  for (; isdigit((unsigned char)*text); text++)
    number = number * 10 + (*text - '0');
  if (*text == '.')
    for (text++; isdigit((unsigned char)*text); text++)
      number += (*text - '0') * (place /= 10);
  if (text - begin <= (*begin == '.'))
    return -1;
  text += strspn(text, " \t");
  for (const unit *u = units; u < units + count; u++)
    if (!*text || index_in(u->names, text) >= 0)
      return number * u->size;
  return -1;
}

static bool parse_size(const setting *self, const char *text) {
  static const unit units[] = {{"b", 1},
                               {"k, kb, kib", 0x1p10},
                               {"m, mb, mib", 0x1p20},
                               {"g, gb, gib", 0x1p30},
                               {"t, tb, tib", 0x1p40}};
  const double bytes = read_quantity(text, units, COUNT_OF(units));
  if (bytes < 64 << 10 || bytes > 0x1p60) /* so small a number has surely lost its unit */
    return false;
  *(int64_t *)self->target = (int64_t)bytes;
  return true;
}

static bool parse_duration(const setting *self, const char *text) {
  static const unit units[] = {{"s, sec, secs, second, seconds", 1},
                               {"ms", 1e-3},
                               {"m, min, mins, minute, minutes", 60},
                               {"h, hr, hrs, hour, hours", 3600},
                               {"d, day, days", 86400}};
  const double seconds = read_quantity(text, units, COUNT_OF(units));
  if (seconds < 0 || seconds > 1e9)
    return false;
  *(int64_t *)self->target = (int64_t)(seconds * 1e9);
  return true;
}

static bool parse_switch(const setting *self, const char *text) {
  const bool is_on = index_in(yes, text) >= 0;
  if (!is_on && index_in(no, text) < 0)
    return false;
  *(_Atomic bool *)self->target = is_on;
  return true;
}

static bool parse_emulation(const setting *self, const char *text) {
  const int index = index_in(no, text) >= 0    ? EMULATION_NEVER
                    : index_in(yes, text) >= 0 ? EMULATION_ALWAYS
                                               : -1;
  if (index >= 0)
    *(int *)self->target = index;
  return index >= 0 || parse_choice(self, text);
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
    {"OFFBLAS_MODE", parse_choice, (void *)&settings.mode, modes},
    {"OFFBLAS_REPORT", parse_destination, &settings.report, "0, 1, a file's path"},
    {"OFFBLAS_LOG", parse_destination, &settings.log, "0, 1, a file's path"},
    {"OFFBLAS_BACKEND", parse_choice, &settings.gpu.backend, "auto, cuda, hip"},
    {"OFFBLAS_KERNELS", parse_choice, &settings.gpu.kernels, "auto, vendor, builtin"},
    {"OFFBLAS_EMULATION", parse_emulation, &settings.emulation, "0, auto, 1"},
    {"OFFBLAS_DEVICES", parse_devices, &settings.gpu, "all, or up to 16 numbers such as 0,2"},
    {"OFFBLAS_DEVICE_MEMORY", parse_size, &settings.gpu.memory_cap,
     "a size from 64K, such as 512M or 4G"},
    {"OFFBLAS_CPU_BLAS", parse_text, settings.cpu_blas, "a library"},
    {"OFFBLAS_LINGER", parse_duration, &settings.gpu.linger, "a time, such as 0, 90s, 5m or 1h"},
    {"OFFBLAS_EAGER", parse_switch, &settings.is_eager, "0, 1"},
    {"OFFBLAS_REUSE", parse_switch, &settings.reuses, "0, 1"},
    {"OFFBLAS_IMPORT", parse_switch, &settings.is_imported, "0, 1"},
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
  char value[PATH_MAX], names[512] = "", *end = names;
  const bool fits = clean(value, equals ? equals + 1 : "");
  for (const setting *o = table; o < table + OPTIONS; o++) {
    if (!strncasecmp(entry, o->name, (size_t)length) && !o->name[length]) {
      if (*value && !(fits && o->parse(o, value)))
        safe_print("offblas: %s=%.*s is ignored. Choices: %s\n", o->name,
                   (int)min64(80, (int64_t)strcspn(value, "\r\n")), value, o->choices);
      return;
    }
    end = stpcpy(stpcpy(end, o == table ? "" : ", "), o->name);
  }
  safe_print("offblas: %.*s is not a setting. Choices: %s\n", length, entry, names);
}

static int64_t launcher_number(const char *name) {
  const char *text = name ? secure_getenv(name) : nullptr;
  return text ? strtol(text, nullptr, 10) : -1;
}

/* Open MPI, MPICH, MVAPICH, PALS, Flux and Slurm, which may have started any of the others. Slurm's
 * count is a list such as "4(x2),3", whose first number serves. Flux counts the whole job. */
static void read_mpi_ranks(gpu_settings *gpu) {
  static const struct {
    const char *rank, *ranks, *nodes;
  } launchers[] = {
      {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", nullptr},
      {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", nullptr},
      {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", nullptr},
      {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", nullptr},
      {"FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE", "FLUX_JOB_NNODES"},
      {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", nullptr},
  };
  gpu->local_ranks = 1;
  for (int i = 0; i < COUNT_OF(launchers); i++) {
    const int64_t rank = launcher_number(launchers[i].rank),
                  ranks = launcher_number(launchers[i].ranks);
    if (rank >= 0 && ranks >= 0) {
      gpu->local_rank = (int)min64(rank, SHRT_MAX);
      gpu->local_ranks =
          (int)clamp64(ceil_div(ranks, max64(1, launcher_number(launchers[i].nodes))),
                       gpu->local_rank + 1, SHRT_MAX + 1);
      return;
    }
  }
}

void settings_read(void) {
  read_mpi_ranks(&settings.gpu);
  settings.reuses = true;
  for (char **entry = getauxval(AT_SECURE) ? nullptr : environ; entry && *entry; entry++)
    if (!strncasecmp(*entry, "OFFBLAS_", strlen("OFFBLAS_")))
      read_entry(*entry);
  settings.keeps_figures = settings.times_everything = settings.report.on;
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
