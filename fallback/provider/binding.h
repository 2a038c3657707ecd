/* A binding is one function of one provider, as the program reaches it through us.
 *
 * Each has a thunk that enters the shim with the binding's address. The first SYMBOLS thunks are
 * our own exports, which find their function at their first call; the load hook hands out the
 * others. */
#pragma once

#include "fallback/provider/returns.h"

#include <stdatomic.h>

/* How the shim tells at a glance that a call is small: see shim/serve/fast_path.c. */
typedef struct {
  _Atomic uint32_t limit;
  uint8_t dimensions[4];
  bool is_open, by_reference, has_side;
  _Atomic uint8_t watch;
  uint16_t routine;
  _Atomic uint64_t box; /* m, n and k of a call that this CPU has been found too quick for */
} fast_path;

typedef struct {
  alignas(64) void *_Atomic real; /* nullptr if the provider lacks it. Written after the next two */
  provider *provider;
  const symbol *symbol;
  _Atomic bool resolved;
  bool serves; /* false if calls can only be forwarded, as when the integer width is unknown */
  bool is_64;
  uint8_t returns; /* a `return_style` */
  fast_path fast_path;
} binding;

static_assert(sizeof(binding) == BINDING_BYTES, "the thunks count on this");

extern binding bindings[BINDINGS];
extern const char thunks[];

static inline void *binding_thunk(const binding *b) {
  return (void *)(thunks + (b - bindings) * THUNK_BYTES);
}

/* The binding whose thunk is at `address`, or nullptr. */
static inline binding *binding_at(const void *address) {
  const uintptr_t index = ((uintptr_t)address - (uintptr_t)thunks) / THUNK_BYTES;
  return index < BINDINGS ? &bindings[index] : nullptr;
}

static inline bool binding_is_export(const binding *b) { return b - bindings < SYMBOLS; }

static inline const symbol *binding_symbol(const binding *b) {
  return binding_is_export(b) ? &symbols[b - bindings] : b->symbol;
}

/* What a program gets that brings no BLAS or LAPACK, best first. The list ends in nullptr. */
extern const char *const system_libraries[];
/* The soname of the system's BLAS, which this library may stand in for. */
extern const char system_blas[];

/* Settles the function, the provider and the integer width. `is_composed` says whether any BLAS
 * will do, since we can make the routine from others. `cpu_blas` is the library to load before the
 * system's, or nullptr. If nothing is found, both pointers stay nullptr. */
void binding_resolve(binding *b, bool is_composed, const char *cpu_blas);

/* The BLAS that a loaded library uses, or nullptr. That library then stays loaded. */
provider *binding_provider_of(const char *library);
