/* Cleaning up after a call that never returns.
 *
 * A program may leave one of our calls from its error handler or from a signal handler, by longjmp,
 * an exception or cancellation. Whatever holds a lock, a flag or a device across such a point does
 * so under a guard. The cleanup may run at any instruction of the body, so it must be able to tell
 * from atomic state alone what the body has taken. */
#pragma once

/* Runs `body`, and then `cleanup`, however the body is left. `cleanup` may run twice. */
void guard_run(void (*body)(void *), void (*cleanup)(void *), void *data);
