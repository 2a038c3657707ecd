#include "core/host/lock.h"

#include "core/host/arch.h"
#include "core/host/clock.h"
#include "core/host/guard.h"

#include <pthread.h>

enum { SPINS = 200, NAP_NANOSECONDS = 100000 };

bool lock_try(lock *l) {
  uintptr_t nobody = 0;
  return !l->holder && atomic_compare_exchange_strong(&l->holder, &nobody, pthread_self());
}

void lock_take(lock *l) {
  for (int tries = 0; !lock_try(l); tries += tries < SPINS)
    if (tries < SPINS)
      arch_pause();
    else
      clock_sleep(NAP_NANOSECONDS);
}

bool lock_is_mine(const lock *l) { return l->holder == pthread_self(); }

void lock_release(lock *l) {
  if (lock_is_mine(l))
    l->holder = 0;
}

typedef struct {
  lock *lock;
  void (*body)(void *), *data;
} section;

static void enter(void *argument) {
  const section *s = argument;
  lock_take(s->lock);
  s->body(s->data);
}

static void leave(void *argument) { lock_release(((section *)argument)->lock); }

void lock_run(lock *l, void (*body)(void *), void *data) {
  guard_run(enter, leave, &(section){l, body, data});
}

void lock_after_fork(lock *l) {
  if (!lock_is_mine(l))
    l->holder = 0;
}
