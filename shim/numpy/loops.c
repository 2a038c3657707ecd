#include "shim/numpy/loops.h"
#include "core/host/shelter.h"
#include "fallback/cpu/batch.h"
#include "shim/policy/offload.h"
#include "shim/report/call_log.h"
#include "shim/report/counters.h"
#include "shim/serve/serve.h"
#include "shim/settings/settings.h"

#include <math.h>
#include <stdlib.h>

/* A stack goes to the device in parts of about so many bytes and members at most. */
static constexpr double part_bytes = 512e6;
enum { PART_MEMBERS = 1 << 16 };
/* Below this volume, summed over its members, NumPy is done with a stack before a GPU could be. */
enum { SMALL_STACK = 1 << 20 };

static const char *module_path;
static provider *_Atomic numpys_blas;
static _Atomic bool was_blas_sought;

typedef struct {
  visit visit;
  const loop *loop;
  char **operands;
  const intptr_t *dimensions, *steps;
  void *data;
  bool is_small;
  stack stack;
  call_record entry;
} loop_call;

void loops_set_module(const char *path) { module_path = path; }

static void find_blas(void *) {
  numpys_blas = binding_provider_of(module_path);
  was_blas_sought = true;
}

/* NumPy's own loop, on some of the members. */
static void forward(loop_call *c, int64_t first, int64_t count, bool is_wholly_for_cpu) {
  const loop *l = c->loop;
  char *operands[GUFUNC_OPERANDS];
  intptr_t dimensions[GUFUNC_OPERANDS] = {count};
  memcpy(dimensions + 1, c->dimensions + 1, (size_t)l->sizes * sizeof *dimensions);
  dimensions[1 + l->sizes] = min64(dimensions[1], dimensions[2]); /* p, if there is one */
  for (int i = 0; l->gufunc->types[i]; i++)
    operands[i] = c->operands[i] + first * c->steps[i];
  cpu_is_inside = is_wholly_for_cpu;
  state_restore(&c->visit.state);
  l->original(operands, dimensions, c->steps, c->data);
  state_hold(&c->visit.state);
  cpu_is_inside = true;
}

static void serve_product(loop_call *c) {
  const blas_op *o = &c->stack.product;
  placement where;
  if (settings.log.on)
    log_op(c->loop->reported_as, o);
  place_looped_blas(&where, numpys_blas, o, c->is_small ? REASON_TOO_SMALL : REASON_NONE);
  if (where.reason != REASON_NONE || !serve_try_blas(&c->visit, numpys_blas, o, &where))
    forward(c, 0, o->batch, true);
  placement_end(&where);
  counters_note_placement(&c->entry, &where);
  c->entry.flops = op_flops(o);
  c->entry.bytes = op_bytes_read(o) + op_bytes_written(o);
}

/* Gives the scratch outputs their memory, and returns more, for a status for each member of a part.
 */
static gpu_status *allocate_scratch(loop_call *c) {
  stack *s = &c->stack;
  int64_t offsets[3] = {round_up(min64(s->count, PART_MEMBERS) * (int64_t)sizeof(gpu_status), 64)};
  for (int i = 0; i < 2; i++)
    offsets[i + 1] =
        offsets[i] + (s->scratch[i] ? (int64_t)view_bytes(s->scratch[i], s->count) : 0);
  char *memory = c->visit.allocated = malloc((size_t)offsets[2]);
  for (int i = 0; memory && i < 2 && s->scratch[i]; i++)
    s->scratch[i]->data = memory + offsets[i];
  return (gpu_status *)memory;
}

/* Runs some members on the GPU. NumPy's loop does again those that failed, and so sets their NaN
 * and its flags. That needs their inputs, so an op that overwrites those passes or fails whole. */
static gpu_status try_part(loop_call *c, placement *where, int64_t first, int64_t count,
                           gpu_status *statuses) {
  const stack *s = &c->stack;
  lapack_op op = lapack_members(s->op, first, count);
  memset(statuses, GPU_OK, (size_t)count * sizeof *statuses);
  where->call.statuses = count > 1 && op.out.a.data != op.in.a.data ? statuses : nullptr;
  offload_lapack(numpys_blas, &op, &where->call);
  if (where->call.status != GPU_OK)
    return where->call.status;
  state_restore(&c->visit.state); /* the flags of this arithmetic are the program's */
  for (int64_t i = 0; s->finish && i < count; i++)
    if (statuses[i] == GPU_OK)
      s->finish(s, first + i);
  state_hold(&c->visit.state);
  for (int64_t i = 0; i < count; i++)
    if (statuses[i] != GPU_OK)
      forward(c, first + i, 1, true);
  return GPU_OK;
}

static void stream(loop_call *c, placement *where) {
  const lapack_op *op = &c->stack.op;
  gpu_status *statuses = allocate_scratch(c);
  int64_t most = (int64_t)fmin(PART_MEMBERS, 1 + part_bytes * (double)op->batch / c->entry.bytes);
  bool has_offloaded = false;
  for (int64_t first = 0, count; first < op->batch; first += count) {
    count = min64(most, op->batch - first);
    where->reason = statuses ? (int)try_part(c, where, first, count, statuses) : GPU_NO_MEMORY;
    has_offloaded |= where->reason == REASON_NONE;
    if (where->reason == GPU_NO_MEMORY && statuses && count > 1) {
      most = count / 2;
      count = 0;
    } else if (where->reason != REASON_NONE) {
      count = where->reason == GPU_NO_MEMORY ? op->batch - first : count;
      forward(c, first, count, op->batch > 1 || placement_is_wholly_for_cpu(where));
    }
  }
  where->reason = has_offloaded ? REASON_NONE : where->reason;
}

static void serve_lapack_stack(loop_call *c) {
  const lapack_op *op = &c->stack.op;
  placement where;
  c->entry.flops = lapack_flops(op);
  c->entry.bytes = lapack_traffic(op);
  place_lapack(&where, numpys_blas, op, c->is_small ? REASON_TOO_SMALL : REASON_NONE);
  if (where.reason == REASON_NONE)
    stream(c, &where);
  else
    forward(c, 0, op->batch, true);
  placement_end(&where);
  counters_note_placement(&c->entry, &where);
}

static bool serve(visit *v) {
  loop_call *c = (loop_call *)v;
  const loop *l = c->loop;
  stack *s = &c->stack;
  s->precision = l->precision;
  if (cpu_is_inside || !gufunc_read(s, l->gufunc, c->operands, c->dimensions, c->steps))
    return false;
  l->gufunc->decode(s);
  s->op.is_copied_for_cpu = true;
  if (!s->is_unsuited && !was_blas_sought)
    shelter_run(find_blas, nullptr);
  if (s->is_unsuited || !numpys_blas)
    return false;
  c->entry.timer = counters_begin();
  c->entry.routine = l->reported_as->routine;
  cpu_is_inside = true;
  serve_forwarding = l->reported_as;
  if (s->op.routine)
    serve_lapack_stack(c);
  else
    serve_product(c);
  counters_add(&c->entry);
  return true;
}

[[gnu::noinline]] static bool visit_loop(const loop *l, char **operands, const intptr_t *dimensions,
                                         const intptr_t *steps, void *data, bool is_small) {
  loop_call c = {{}, l, operands, dimensions, steps, data, is_small, .stack = {}};
  return visit_run(&c.visit, serve);
}

/* A member's volume is the product of three sizes. With fewer names, the first or the larger is
 * repeated. */
static void enter(const loop *l, char **operands, const intptr_t *dimensions, const intptr_t *steps,
                  void *data) {
  const int64_t m = dimensions[1], n = dimensions[l->sizes > 1 ? 2 : 1];
  const int64_t k = max64(l->gufunc == gufuncs ? 0 : max64(m, n), dimensions[l->sizes]);
  const bool is_small = settings.mode != MODE_GPU &&
                        (double)dimensions[0] * (double)m * (double)n * (double)k < SMALL_STACK;
  const bool is_watched = settings.times_everything || settings.log.on;
  const bool is_off = settings.mode == MODE_CPU && !settings.keeps_figures;
  if (((is_small || is_off) && !is_watched) ||
      !visit_loop(l, operands, dimensions, steps, data, is_small))
    l->original(operands, dimensions, steps, data);
}

/* NumPy passes a loop nothing that says which it is, so each needs a function of its own. */
#define EIGHT(X, row)                                                                              \
  X(row##0) X(row##1) X(row##2) X(row##3) X(row##4) X(row##5) X(row##6) X(row##7)
#define EACH_LOOP(X)                                                                               \
  EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06)
enum { LOOPS = 070 };
static loop loops[LOOPS];

#define X(index)                                                                                   \
  static void enter##index(char **operands, const intptr_t *dimensions, const intptr_t *steps,     \
                           void *data) {                                                           \
    enter(&loops[index], operands, dimensions, steps, data);                                       \
  }
EACH_LOOP(X)
#undef X

static const signature *signature_named(precision p, const char *routine) {
  const signature *s = signatures;
  while (s->precision != p || strcmp(routine_names[s->routine] + 1, routine) != 0)
    s++;
  return s;
}

loop *loop_make(const gufunc *g, precision p, loop_function **entry) {
#define X(index) enter##index,
  static loop_function *const entries[LOOPS] = { EACH_LOOP(X) };
#undef X
  static int made;
  if (made == LOOPS)
    return nullptr;
  const char *routine = precision_is_complex(p) ? g->complex_routine : g->routine;
  loops[made] = (loop){g, p, signature_named(p, routine), gufunc_sizes(g), nullptr};
  *entry = entries[made];
  return &loops[made++];
}
