/* The x86-64 side of arch.h. */
#pragma once

#include <cpuid.h>
#include <elf.h>
#include <emmintrin.h>

#define ARCH_NAME "x86-64"

/* ELF's number for it, and the integer arguments that travel in registers. */
enum { ARCH_ELF_MACHINE = EM_X86_64, ARCH_ARGUMENT_REGISTERS = 6 };

/* Compiles a loop for each width of vector. */
#define ARCH_VECTORISED __attribute__((target_clones("avx2", "default"), optimize("O3")))

/* For the trampoline's first call, which must leave the vector registers alone. */
#define ARCH_BEFORE_VECTORS __attribute__((target("general-regs-only")))

/* Whether the loader fills a slot of this relocation type with a symbol's address. */
static inline bool arch_relocation_is_address(uint64_t type) {
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

/* Bytes that tell one model of processor from another. */
typedef struct {
  unsigned words[3][4];
} arch_model;

static inline arch_model arch_read_model(void) {
  arch_model m = {};
  for (unsigned i = 0; i < 3; i++)
    __get_cpuid(0x80000002 + i, &m.words[i][0], &m.words[i][1], &m.words[i][2], &m.words[i][3]);
  return m;
}

static inline void arch_pause(void) { _mm_pause(); }

/* The floating-point flags, traps and modes, which fenv.h would take 100 ns to save. */
typedef unsigned arch_fp_state;
enum { ARCH_FP_DEFAULT = _MM_MASK_MASK | _MM_ROUND_NEAREST };

static inline arch_fp_state arch_fp_get(void) { return _mm_getcsr(); }
static inline void arch_fp_set(arch_fp_state state) { _mm_setcsr(state); }
static inline arch_fp_state arch_fp_without_traps(arch_fp_state s) { return s | _MM_MASK_MASK; }
/* The flags that are raised, as fenv.h's FE_ values. */
static inline int arch_fp_flags(arch_fp_state state) { return (int)(state & _MM_EXCEPT_MASK); }

static inline arch_vector arch_max(arch_vector a, arch_vector b) {
  return (arch_vector)_mm_max_epi16((__m128i)a, (__m128i)b);
}

/* Stores past the cache, to an aligned address. arch_stream_fence orders such stores. */
static inline void arch_stream(void *to, arch_vector v) { _mm_stream_si128(to, (__m128i)v); }
static inline void arch_stream_fence(void) { _mm_sfence(); }
