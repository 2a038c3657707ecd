/* A call as the program made it, and the reading of its arguments. */
#pragma once

#include "core/host/arch.h"
#include "shim/decode/signature.h"

/* The registers that the trampoline has saved, and the caller's stack after them. */
typedef struct {
  scalar vectors[8];
  void *binding[2];
  int64_t result;
  uint64_t words[]; /* ARCH_ARGUMENT_REGISTERS, the return address, then the rest */
} frame;

typedef struct {
  const signature *signature;
  const frame *frame;
  bool is_64;
  int64_t group, first_member; /* where the reading of a grouped batch stands */
} call;

static inline bool call_has(const call *c, argument a) { return c->signature->position[a] != 0; }
static inline uint64_t call_word(const call *c, argument a) {
  return c->frame->words[c->signature->slot[a]];
}

int64_t call_integer(const call *c, argument a);

/* The index of a flag's value among its choices, as CBLAS orders them, or -1 if it is none. */
int call_flag(const call *c, argument a);

/* False for a null pointer. */
bool call_scalar(const call *c, argument a, double complex *value);
