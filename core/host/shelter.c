#include "core/host/shelter.h"

#include "core/host/arch.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

enum { STACK_BYTES = 1 << 20 };

void shelter_run(void (*body)(void *), void *data) {
  static thread_local bool is_sheltered;
  if (is_sheltered) {
    body(data);
    return;
  }
  sigset_t all, mask;
  int cancel_state;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  char *stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  is_sheltered = true;
  if (stack == MAP_FAILED)
    body(data);
  else {
    arch_call_on_stack(data, body, stack + STACK_BYTES);
    munmap(stack, STACK_BYTES);
  }
  is_sheltered = false;
  pthread_setcancelstate(cancel_state, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}
