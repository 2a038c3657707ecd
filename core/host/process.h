/* What /proc says of another process. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  char name[16];
  pid_t parent;
  bool is_stopped; /* by a signal */
} process_state;

static inline process_state process_read(pid_t pid) {
  process_state state = {};
  char text[64];
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  const int file = open(text, O_RDONLY | O_CLOEXEC);
  /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): this file never blocks */
  const ssize_t length = file < 0 ? 0 : read(file, text, sizeof text - 1);
  if (file >= 0)
    close(file);
  text[length > 0 ? length : 0] = 0;
  const char *open = strchr(text, '('), *close = strrchr(text, ')');
  if (open && close > open) {
    snprintf(state.name, sizeof state.name, "%.*s", (int)(close - open - 1), open + 1);
    state.is_stopped = close[1] && close[2] == 'T';
    state.parent = close[1] && close[2] ? (pid_t)strtol(close + 3, nullptr, 10) : 0;
  }
  return state;
}
