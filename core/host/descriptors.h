/* File descriptors, as a guest must treat them. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Moves a new descriptor off the standard streams, which a program may have closed and still write
 * to. Returns it, or -1 with errno set. */
static inline int descriptor_above_streams(int made) {
  if (made < 0 || made > STDERR_FILENO)
    return made;
  const int moved = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error = errno;
  close(made);
  errno = error;
  return moved;
}
