/* The OFFBLAS_* variables. They are read once, and not at all in a privileged process. */
#pragma once

#include "gpu/queue/protocol.h"

#include <limits.h>

typedef enum { MODE_AUTO, MODE_GPU, MODE_CPU } mode;

/* Where a report or a log goes. */
typedef struct {
  bool on;
  char path[PATH_MAX]; /* absolute, and may hold %p; empty for stderr */
} destination;

typedef struct {
  _Atomic int mode;
  _Atomic bool is_eager; /* whether the first call that gains may start the server */
  _Atomic bool reuses;   /* whether matrices may stay on the GPU between calls */
  int emulation;         /* an `emulation`. Where it is faster is for calibration to find */
  destination report, log;
  _Atomic bool keeps_figures;
  _Atomic bool times_everything; /* small calls too, and routines that are not taken */
  _Atomic bool is_imported;      /* which only the Python package heeds */
  char cpu_blas[PATH_MAX];
  gpu_settings gpu;
} settings_table;

extern settings_table settings;

/* Fills `options`. Each mistake gets one line on stderr, and the default applies. */
void settings_read(void);

/* The mode of that name, or -1. */
int settings_mode_named(const char *name);

static inline bool settings_report_on_terminal(void) {
  return settings.report.on && !*settings.report.path;
}

/* The destination's path for this process. */
void settings_expand(const destination *d, char path[PATH_MAX]);
