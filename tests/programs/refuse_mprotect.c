/* Preloaded, stands in for a policy that forbids making read-only pages writable. */
#include <errno.h>
#include <stddef.h>

int mprotect(void *address, size_t bytes, int protection) {
  (void)address, (void)bytes, (void)protection;
  errno = EACCES;
  return -1;
}
