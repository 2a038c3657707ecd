/* For the rare steps of a call that use the loader, malloc, stdio or paths. They need far more
 * stack than a BLAS call may take, and libc's locks would stay held if a signal handler left them
 * by longjmp. */
#pragma once

/* Runs `body` on a stack of its own, with signals and cancellation held back until it returns. */
void shelter_run(void (*body)(void *), void *data);
