/* What happens to a call, from the trampoline on. */
#include "shim/entry.h"
#include "fallback/abi.h"
#include "fallback/hook.h"
#include "gpu/clock.h"
#include "shim/cpu.h"
#include "shim/decode.h"
#include "shim/log.h"
#include "shim/offblas.h"
#include "shim/options.h"
#include "shim/tally.h"
#include "shim/threads.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xmmintrin.h>

/* Below this m n k, or a quarter of it if complex, no CPU takes as long as a round trip to a GPU. */
enum { SMALL_VOLUME = 1 << 17 };

_Static_assert((int)OFFBLAS_BAD_BATCH == (int)ARG_BATCH, "a status names an argument");

static void configure(void) {
  options_read();
  gpu_configure(&options.gpu);
  tally_start();
}

void entry_initialise(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, configure);
}

__attribute__((constructor)) static void load(void) {
  const int error = errno;
  entry_initialise();
  hook_start();
  errno = error;
}

/* This runs before the vector registers are saved, so it may neither use them nor call anything. */
__attribute__((target("general-regs-only"), no_sanitize("address", "thread", "undefined"))) void *
entry_shortcut(const binding *b, const uint64_t *words) {
  const uint32_t limit = atomic_load_explicit(&b->shortcut.limit, memory_order_acquire);
  if (!limit || limit == UINT32_MAX)
    return limit ? b->real : NULL;
  /* Misreading a size is harmless, since the provider gets the call, so 32 bits serve both widths. */
  uint64_t size[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) {
    const uint64_t word = words[b->shortcut.dimensions[i]];
    size[i] = b->shortcut.by_reference ? *(const uint32_t *)word : (uint32_t)word;
  }
  const bool small = (size[0] | size[1] | size[2] | size[3]) < 1 << 20 &&
                     size[0] * size[1] * (size[2] > size[3] ? size[2] : size[3]) < limit;
  return small ? b->real : NULL;
}

static bool is_watched(void) { return options.report.on || options.log.on; }

static void open_shortcut(binding *b) {
  const signature *s = &signatures[b->symbol->signature];
  const bool batched = s->position[ARG_BATCH] || s->position[ARG_GROUP_COUNT];
  const argument m = s->position[ARG_M] ? ARG_M : ARG_N;
  const bool has_k = s->position[ARG_K] != 0;
  provider_lock();
  if (b->real && (!b->serves || (options.mode == MODE_CPU && !is_watched())))
    b->shortcut.limit = UINT32_MAX;
  else if (b->real && !b->shortcut.limit && options.mode == MODE_AUTO && !is_watched() && !batched) {
    const argument dimensions[] = {m, ARG_N, has_k ? ARG_K : m, has_k ? ARG_K : ARG_N};
    for (int i = 0; i < 4; i++)
      b->shortcut.dimensions[i] = s->slot[dimensions[i]];
    b->shortcut.by_reference = s->convention == CONVENTION_FORTRAN;
    b->shortcut.limit = SMALL_VOLUME / (precision_is_complex(s->precision) ? 4 : 1);
  }
  provider_unlock();
}

/* What the program can see of this thread's state, and our own arithmetic must not touch. */
typedef struct {
  int error;
  unsigned control;
} thread_state;

static thread_state state_hold(void) {
  const thread_state state = {errno, _mm_getcsr()};
  if (~state.control & _MM_MASK_MASK)
    _mm_setcsr(state.control | _MM_MASK_MASK);
  return state;
}

static void state_restore(thread_state state) {
  errno = state.error;
  if (_mm_getcsr() != state.control)
    _mm_setcsr(state.control);
}

/* Calls the provider's function with the program's own arguments, hidden lengths included. */
__attribute__((no_sanitize("address"))) static void forward(const binding *b, const call *c) {
  abi_arguments arguments = {.floats = {c->frame->vectors[0].twice[0], c->frame->vectors[1].twice[0]}};
  for (int i = 0; i < c->signature->words; i++)
    arguments.words[i] = ((const volatile uint64_t *)c->frame->words)[i + (i >= FRAME_RETURN_ADDRESS)];
  abi_call(b->real, &arguments);
}

/* Gives the op to the GPU if it should have it. Returns whether the op is done. */
static bool try_gpu(const provider *p, const op *o, tally_entry *entry) {
  const decision d = decision_make(p, o);
  gpu_outcome outcome = {.status = GPU_OK};
  if (d.reason == REASON_NONE)
    gpu_run(o, d.threads, &outcome);
  const bool done = d.reason == REASON_NONE && outcome.status == GPU_OK;
  bool begun = false;
  for (int share = 0; share < outcome.plan.shares; share++)
    begun |= outcome.committed[share] > 0;
  if (begun && !done)
    cpu_finish(p, &outcome);
  if (!op_is_trivial(o) || entry->reason == REASON_TRIVIAL)
    entry->reason = d.reason ? d.reason : (int)outcome.status;
  entry->on_gpu |= done;
  entry->flops += op_flops(o);
  entry->bytes += op_is_trivial(o) ? 0 : op_bytes_read(o) + op_bytes_written(o);
  entry->link_bytes += outcome.bytes_up + outcome.bytes_down;
  entry->cpu_seconds += d.cpu_seconds;
  return done || begun;
}

/* Serves valid ops. What stays on the CPU goes to the very function that was called, if all does. */
static void serve_ops(const binding *b, const call *c, op *ops, int64_t count, bool whole_call,
                      thread_state *state) {
  const int64_t began = options.report.on ? clock_nanoseconds() : 0;
  tally_entry entry = {.routine = c->signature->routine, .reason = REASON_TRIVIAL};
  int64_t left = 0;
  cpu_is_inside = true;
  for (const op *o = ops; o < ops + count; o++) {
    if (options.log.on)
      log_op(c->signature, o);
    if (!try_gpu(b->provider, o, &entry) && left++ != o - ops)
      ops[left - 1] = *o;
  }
  if (left) {
    const bool forwards = b->real && whole_call && left == count;
    const int threads = !forwards && (left > 1 || ops->batch > 1) ? threads_allowed(b->provider) : 1;
    state_restore(*state);
    if (forwards)
      forward(b, c);
    else
      cpu_run(b->provider, ops, left, threads);
    *state = state_hold();
  }
  cpu_is_inside = false;
  entry.nanoseconds = options.report.on ? clock_nanoseconds() - began : 0;
  tally_add(&entry);
}

/* Returns the first bad argument, having touched nothing, or ARG_NONE with the call served. */
static argument serve(const binding *b, const call *c, thread_state *state) {
  const int64_t count = decode_count(c);
  op one, *ops = count > 1 ? calloc((size_t)count, sizeof(op)) : &one;
  argument bad = count < 0 ? ARG_GROUP_COUNT : ARG_NONE;
  call reading = *c;
  for (int64_t i = 0; i < count && !bad; i++)
    bad = decode_next(&reading, ops ? &ops[i] : &one);
  if (!bad && ops)
    serve_ops(b, c, ops, count, true, state);
  for (reading = *c; !bad && !ops && reading.group < count;) { /* out of memory: a group at a time */
    decode_next(&reading, &one);
    serve_ops(b, c, &one, 1, false, state);
  }
  if (ops != &one)
    free(ops);
  return bad;
}

void *entry_serve(binding *b, frame *f) {
  thread_state state = state_hold();
  if (!b->resolved) {
    entry_initialise();
    binding_resolve(b, *options.cpu_blas ? options.cpu_blas : NULL);
    open_shortcut(b);
  }
  const call c = {.signature = &signatures[b->symbol->signature], .frame = f, .is_64 = b->is_64};
  const bool returns_status = c.signature->convention == CONVENTION_OFFBLAS;
  const bool serves = b->serves && !(cpu_is_inside && b->real);
  const argument bad = serves ? serve(b, &c, &state) : ARG_NONE;
  state_restore(state);

  /* A provider's error handler may never return, so it gets the call with nothing of ours pending. */
  if (b->real && (!serves || bad))
    return b->real;
  f->result = serves ? (int)bad : OFFBLAS_NO_CPU_BLAS;
  if (bad && !returns_status)
    provider_complain(b->provider, routine_names[c.signature->routine], c.signature->position[bad]);
  if (!serves && !returns_status) {
    /* There is no result to give. The loader ends a program in the same way for a missing symbol. */
    fprintf(stderr, "offblas: %s: %s\n", b->symbol->name, offblas_status_text(OFFBLAS_NO_CPU_BLAS));
    _exit(127);
  }
  return NULL;
}
