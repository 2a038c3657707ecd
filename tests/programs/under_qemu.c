/* Linked into the library, this makes up for two ways in which qemu-user differs from Linux. */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int is_server(pid_t process) {
  char text[256];
  snprintf(text, sizeof text, "/proc/%d/cmdline", process);
  FILE *file = fopen(text, "re");
  const size_t length = file ? fread(text, 1, sizeof text, file) : 0;
  if (file)
    fclose(file);
  return memmem(text, length, "offblas serve", sizeof "offblas serve") != NULL;
}

/* The server is started by two clones that wait for the child, the first with no exit signal. qemu
 * refuses that one, and does not wait for the other. */
/* NOLINTNEXTLINE(*-reserved-identifier) */
int __clone(int (*body)(void *), void *stack, int flags, void *argument) {
  const pid_t child = clone(body, stack, flags | SIGCHLD, argument);
  while (child > 0 && !waitpid(child, NULL, WNOHANG) && !is_server(child))
    usleep(1000);
  return child;
}

/* qemu writes a byte for each of the host's pages, which are smaller. The library asks about one.
 */
int mincore(void *address, size_t bytes, unsigned char *resident) {
  unsigned char pages[16];
  if (bytes != (size_t)getpagesize() || syscall(SYS_mincore, address, bytes, pages))
    return -1;
  *resident = *pages;
  return 0;
}
