/* The aarch64 side of arch.h. arch_x86_64.h says what each part is for. */
#pragma once

#include <arm_neon.h>
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#define ARCH_NAME "aarch64"

enum { ARCH_ELF_MACHINE = EM_AARCH64, ARCH_ARGUMENT_REGISTERS = 8 };

#ifdef __clang__
#define ARCH_VECTORISED
#else
#define ARCH_VECTORISED __attribute__((optimize("O3")))
#endif

/* The trampoline saves them first, which takes only four instructions here. */
#define ARCH_BEFORE_VECTORS

static inline bool arch_relocation_is_address(uint64_t type) {
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

typedef struct {
  char text[24];
} arch_model;

/* The first core's. The register itself would differ with the core that asks, where a machine has
 * large and small ones. */
static inline arch_model arch_read_model(void) {
  arch_model m = {};
  const int file =
      open("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return m;
  if (read(file, m.text, sizeof m.text) < 0)
    m = (arch_model){};
  close(file);
  return m;
}

/* yield takes no time on cores with one thread, so it would not slow a spinning loop. */
static inline void arch_pause(void) { __asm__ volatile("isb"); }

/* The control register, FPCR, in the high half, and the status register, FPSR, in the low. */
typedef uint64_t arch_fp_state;
enum { ARCH_FP_DEFAULT = 0, ARCH_FPCR_TRAPS = 0x9f00, ARCH_FPSR_FLAGS = 0x1f };

static inline arch_fp_state arch_fp_get(void) {
  uint64_t control, status;
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
  return control << 32 | (uint32_t)status;
}

/* Writing the control register stalls the core, so that is done only to change it. */
static inline void arch_fp_set(arch_fp_state state) {
  if (arch_fp_get() >> 32 != state >> 32)
    __asm__ volatile("msr fpcr, %0" : : "r"(state >> 32) : "memory");
  __asm__ volatile("msr fpsr, %0" : : "r"(state & UINT32_MAX) : "memory");
}

static inline arch_fp_state arch_fp_without_traps(arch_fp_state s) {
  return s & ~((uint64_t)ARCH_FPCR_TRAPS << 32);
}

static inline int arch_fp_flags(arch_fp_state state) { return (int)(state & ARCH_FPSR_FLAGS); }

static inline arch_vector arch_max(arch_vector a, arch_vector b) {
  return (arch_vector)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
}

/* Arm's cores notice by themselves when whole lines are being written, and do not read them first.
 * Such stores are ordered like any other. */
static inline void arch_stream(void *to, arch_vector v) { __builtin_memcpy(to, &v, sizeof v); }
static inline void arch_stream_fence(void) {}
