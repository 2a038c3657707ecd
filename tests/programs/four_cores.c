/* Preloaded, this makes a machine with fewer cores seem to have four. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

long sysconf(int name) {
  long (*next)(int) = dlsym((void *)-1L, "sysconf"); /* RTLD_NEXT */
  return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? 4 : next(name);
}

int sched_getaffinity(pid_t process, size_t size, void *mask) {
  (void)process;
  memset(mask, 0, size);
  *(char *)mask = 0xf;
  return 0;
}
