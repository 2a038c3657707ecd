/* A provider is one CPU library under one spelling. */
#pragma once

#include "core/ops/blas_op.h"
#include "fallback/provider/elf.h"
#include "fallback/provider/symbol.h"

enum { PROVIDER_NAME = 64, PROVIDERS = 256 };

/* The routines with which any op can be run, or timed. */
typedef enum {
  CPU_GEMM,
  CPU_SYMM,
  CPU_HEMM,
  CPU_SYRK,
  CPU_HERK,
  CPU_SYR2K,
  CPU_HER2K,
  CPU_TRMM,
  CPU_TRSM,
  CPU_GEMV,
  CPU_ROUTINES
} cpu_routine;

/* OpenBLAS's gotoblas_pthread: calls a function on so many of its threads, the caller being the
 * first, with arguments `stride` bytes apart, and waits for them all. */
typedef int (*parallel_runner)(int threads, void (*function)(void *), void *arguments, int stride);

typedef struct {
  object object;
  int spelling;
  bool is_r;
  uint64_t serial;  /* never reused; 0 for a free entry */
  _Atomic int bits; /* of an integer, once probed; -1 if that failed */
  void *routines[CPU_ROUTINES][PRECISIONS];
  int (*thread_limit)(void);
  parallel_runner parallel_runner;
} provider;

/* Finds or makes the entry. nullptr if there are too many. */
provider *provider_open(const object *o, int spelled);

/* Frees the entry of a library that has been unloaded. */
void provider_close(provider *p);

/* Whether an address lies in some provider. */
bool provider_holds(uintptr_t address);

/* Probes the library, once, and looks up its routines. Returns 32, 64, or 0 if unsure. */
int provider_bits(provider *p);

/* Whether the library really is a BLAS or a LAPACK under this spelling, and can be probed. */
bool provider_is_recognisable(const object *o, int spelled);

/* Whether it is R itself, which has routines of its own, and 32-bit integers. */
bool provider_is_r(const object *o);

/* The provider's own function for a routine, or nullptr. */
void *provider_function(const provider *p, const char *routine);
/* The same, if it takes the arguments that another spelling suggests. */
void *provider_equivalent(provider *p, int spelled, const char *routine);

/* From a symbol to its routine's name, in lower case, and back. */
void provider_unspell(char routine[PROVIDER_NAME], const symbol *s);
void provider_spell(char name[PROVIDER_NAME], int spelled, const char *routine);

/* The number of threads that the library would use now, or 0 if it has no such setting. */
int provider_threads(const provider *p);

/* Tells the provider's error handler of a bad argument, for a routine that the provider lacks. */
void provider_call_xerbla(const provider *p, const char *routine, int position);

/* Guards changes to providers and bindings. Nothing that may load a library is called under it. */
void provider_lock(void);
void provider_unlock(void);
