#include "core/host/safe_write.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool safe_write(int file, const void *bytes, size_t count) {
  sigset_t fatal, mask;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &mask);
  size_t done = 0;
  for (ssize_t written = 0; done < count && (written >= 0 || errno == EINTR);) {
    written = write(file, (const char *)bytes + done, count - done);
    done += written > 0 ? (size_t)written : 0;
  }
  const int error = errno;
  if (done < count && (error == EPIPE || error == EFBIG)) { /* takes the signal that this raised */
    sigdelset(&fatal, error == EPIPE ? SIGXFSZ : SIGPIPE);
    sigtimedwait(&fatal, nullptr, &(struct timespec){});
  }
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  errno = error;
  return done == count;
}

void safe_print(const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  safe_write(STDERR_FILENO, text, strlen(text));
}
