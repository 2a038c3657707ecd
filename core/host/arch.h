/* What differs between processors. Each has a header with the same contents, and the assembly that
 * goes with it, which the generated thunks.S includes. */
#pragma once

#if defined(__x86_64__)
#define ARCH_HEADER "core/host/arch_x86_64.h"
#define ARCH_ASSEMBLY "core/host/arch_x86_64.S"
#elif defined(__AARCH64EL__)
#define ARCH_HEADER "core/host/arch_aarch64.h"
#define ARCH_ASSEMBLY "core/host/arch_aarch64.S"
#else
#error "OffBLAS supports Linux on x86-64 and aarch64 only"
#endif

#ifdef __ASSEMBLER__
#include ARCH_ASSEMBLY
#else
#include <stdint.h>

/* Sixteen bytes, as eight signed halfwords. */
typedef int16_t arch_vector __attribute__((vector_size(16)));

#include ARCH_HEADER

/* Where a call's integer argument lies among the words that the trampoline has saved. The return
 * address comes between the registers and the arguments on the stack. */
#define ARCH_SLOT(argument) ((argument) + ((argument) >= ARCH_ARGUMENT_REGISTERS))

/* Calls a function with the stack pointer at `top`, which is aligned. */
void arch_call_on_stack(void *data, void (*function)(void *), char *top);

/* Calls a function of any prototype with the arguments in a trampoline's frame, and 40 words of the
 * stack after it, which is more than LAPACK's longest takes. The result goes into the frame. */
void arch_forward(void *function, void *frame);
#endif
