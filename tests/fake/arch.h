/* The fake's assembly, for each processor. */
#pragma once

/* SWITCH_STACKS saves the registers that a function must keep, and the stack pointer, at its first
 * argument, and resumes the stack at its second. FRAME_WORDS is how far a fresh stack's pointer
 * lies below an aligned top, and RETURN_WORD where its entry point goes. */
#ifdef __x86_64__
#define JUMP "jmp"
#define SWITCH_STACKS                                                                              \
  "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"                             \
  "mov %rsp, (%rdi); mov %rsi, %rsp\n"                                                             \
  "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret"
enum { FRAME_WORDS = 8, RETURN_WORD = 6 };
#else
#define JUMP "b"
#define MOVE_KEPT(op)                                                                              \
  op " x29, x30, [sp]\n" op " x19, x20, [sp, 16]\n" op " x21, x22, [sp, 32]\n" op                  \
     " x23, x24, [sp, 48]\n" op " x25, x26, [sp, 64]\n" op " x27, x28, [sp, 80]\n" op              \
     " d8, d9, [sp, 96]\n" op " d10, d11, [sp, 112]\n" op " d12, d13, [sp, 128]\n" op              \
     " d14, d15, [sp, 144]\n"
#define SWITCH_STACKS                                                                              \
  "sub sp, sp, 160\n" MOVE_KEPT("stp") "mov x9, sp; str x9, [x0]; mov sp, x1\n" MOVE_KEPT(         \
      "ldp") "add sp, sp, 160; ret"
enum { FRAME_WORDS = 20, RETURN_WORD = 1 };
#endif
