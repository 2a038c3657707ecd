/* A lock that knows its holder, so that a guard's cleanup can release it wherever the holder was
 * interrupted. A zeroed lock is free. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
  _Atomic uintptr_t holder;
} lock;

bool lock_try(lock *l);
/* Polls until it has the lock, so it suits locks that are seldom contended. */
void lock_take(lock *l);
bool lock_is_mine(const lock *l);
/* Does nothing unless this thread holds it. */
void lock_release(lock *l);

/* Runs `body` with the lock held, under a guard. */
void lock_run(lock *l, void (*body)(void *), void *data);

/* For a forked child: frees the lock unless the thread that forked holds it. */
void lock_after_fork(lock *l);
