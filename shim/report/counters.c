#include "shim/report/counters.h"
#include "core/host/clock.h"
#include "core/host/hash.h"
#include "gpu/gpu.h"
#include "shim/settings/settings.h"

#include <pthread.h>
#include <string.h>

skip_row counters_skipped[SKIP_ROWS];
/* The small calls that were seen, apart from the first, which is slow. */
static struct {
  _Atomic int64_t calls, nanoseconds, bytes;
  _Atomic int reason, size_class;
} samples[ROUTINES];
static _Atomic int64_t gpu_calls;
static struct timespec since;

static _Atomic bool has_called;

static void clear(ledger *l) {
  if (settings.keeps_figures)
    memset(l, 0, sizeof *l);
  l->began = clock_nanoseconds();
}

static void clear_own(void) {
  clear(&ledger_own);
  if (settings.keeps_figures) {
    memset(counters_skipped, 0, sizeof counters_skipped);
    memset(samples, 0, sizeof samples);
  }
  gpu_calls = 0;
  has_called = false;
}

void counters_reset(void) {
  clear_own();
  if (ledger_is_mine())
    clear(ledger_shared());
}

/* A forked child counts its own calls. */
void counters_start(void) {
  clock_gettime(CLOCK_REALTIME, &since);
  ledger_own.began = clock_nanoseconds();
  pthread_atfork(nullptr, nullptr, clear_own);
}

struct timespec counters_since(void) { return since; }

int counters_class_floor(int size_class) { return size_class ? 16 << 2 * size_class : 0; }

static thread_local int64_t inner_nanoseconds;

call_timer counters_begin(void) {
  if (!settings.keeps_figures)
    return (call_timer){};
  const ledger *shared = ledger_shared();
  return (call_timer){
      clock_nanoseconds(), inner_nanoseconds, {ledger_own.busy, shared ? shared->busy : 0}};
}

/* Returns the call's own nanoseconds. A ledger has been busy for at least as long as it had when
 * the call began, and the call's length more, whatever else ran meanwhile. */
static int64_t end_call(const call_timer *t, ledger *ledgers[2]) {
  const int64_t whole = clock_nanoseconds() - t->began, inner = inner_nanoseconds - t->inner;
  const bool is_first = !has_called && !atomic_exchange(&has_called, true);
  inner_nanoseconds = t->inner + whole;
  ledgers[0] = &ledger_own;
  ledgers[1] = ledger_shared();
  for (int i = 0; i < 2 && ledgers[i]; i++) {
    for (int64_t seen = ledgers[i]->busy; seen < t->busy[i] + whole;)
      if (atomic_compare_exchange_weak(&ledgers[i]->busy, &seen, t->busy[i] + whole))
        break;
    if (is_first)
      ledgers[i]->processes++;
  }
  return max64(1, whole - inner);
}

/* With no room left, a routine is not listed. */
static other_routine *other_named(ledger *l, const char *routine) {
  const uint64_t key = hash_text(HASH_START, routine) | 1;
  for (uint64_t tries = 0; tries < OTHER_ROUTINES; tries++) {
    other_routine *o = &l->others[((key >> 32) + tries) % OTHER_ROUTINES];
    uint64_t found = o->key;
    if (!found && atomic_compare_exchange_strong(&o->key, &found, key))
      memcpy(o->name, routine, strnlen(routine, sizeof o->name - 1));
    if (o->key == key)
      return o;
  }
  return nullptr;
}

void counters_add_other(const char *routine, const call_timer *timer) {
  ledger *ledgers[2];
  const int64_t nanoseconds = end_call(timer, ledgers);
  for (int i = 0; i < 2 && ledgers[i]; i++) {
    other_routine *o = other_named(ledgers[i], routine);
    if (o) {
      o->nanoseconds += nanoseconds;
      o->calls++;
    }
  }
}

static void add_sample(const call_record *entry, int size_class, int64_t nanoseconds) {
  const bool is_first = !samples[entry->routine].calls++;
  samples[entry->routine].nanoseconds += is_first ? 0 : nanoseconds;
  samples[entry->routine].bytes += (int64_t)entry->bytes;
  samples[entry->routine].reason = entry->reason;
  samples[entry->routine].size_class = size_class;
}

void counters_note_placement(call_record *entry, const placement *where) {
  if (where->reason != REASON_TRIVIAL || !entry->reason)
    entry->reason = where->reason;
  entry->on_gpu |= where->reason == REASON_NONE;
  entry->link_bytes += where->call.link_bytes;
  entry->reused_bytes += where->reason == REASON_NONE ? where->call.reused_bytes : 0;
  entry->cpu_seconds += where->decision.seconds.cpu;
}

void counters_add(const call_record *entry) {
  if (entry->on_gpu)
    gpu_calls++;
  if (!entry->timer.began)
    return;
  ledger *ledgers[2];
  const int64_t nanoseconds = end_call(&entry->timer, ledgers);
  int size_class = SIZE_CLASSES - 1;
  for (double n; n = counters_class_floor(size_class), entry->flops < 2 * n * n * n;)
    size_class--;
  if (entry->is_small)
    add_sample(entry, size_class, nanoseconds);
  counter_words one = {};
  one.named.calls[entry->on_gpu] = 1;
  one.named.nanoseconds[entry->on_gpu] = nanoseconds;
  one.named.bytes[entry->on_gpu] = entry->on_gpu ? entry->link_bytes : (int64_t)entry->bytes;
  one.named.reused_bytes = entry->reused_bytes;
  one.named.reasons[entry->reason] = !entry->on_gpu;
  if (entry->on_gpu && entry->cpu_seconds > 0)
    one.named.nanoseconds_saved = (int64_t)(entry->cpu_seconds * 1e9) - nanoseconds;
  for (ledger **l = ledgers; l < ledgers + 2 && *l; l++) {
    int64_t *fields = (*l)->routines[entry->routine][size_class].fields;
    for (int i = 0; i < COUNTER_FIELDS; i++)
      if (one.fields[i])
        __atomic_fetch_add(&fields[i], one.fields[i], __ATOMIC_RELAXED);
    if (entry->on_gpu && !(*l)->is_described && !atomic_exchange(&(*l)->is_described, true))
      stpcpy((*l)->gpu, gpu_description());
  }
}

int64_t counters_gpu_calls(void) { return gpu_calls; }

static void add_skipped(counters *sum, int routine) {
  int64_t skipped = 0;
  for (const skip_row *row = counters_skipped; row < counters_skipped + SKIP_ROWS; row++)
    skipped += row->calls[routine] - ceil_div(row->calls[routine], SKIP_PERIOD);
  const int64_t seen = samples[routine].calls;
  sum->calls[ON_CPU] += skipped;
  sum->reasons[seen ? samples[routine].reason : REASON_TOO_SMALL] += skipped;
  sum->nanoseconds[ON_CPU] += skipped * (samples[routine].nanoseconds / max64(1, seen - 1));
  sum->bytes[ON_CPU] += skipped * (samples[routine].bytes / max64(1, seen));
}

counters counters_sum(const ledger *l, int routine, int size_class) {
  counter_words sum = {};
  for (int r = routine < 0 ? 0 : routine; r < (routine < 0 ? ROUTINES : routine + 1); r++) {
    for (int c = 0; c < SIZE_CLASSES; c++)
      for (int i = 0; i < COUNTER_FIELDS && (size_class < 0 || size_class == c); i++)
        sum.fields[i] += __atomic_load_n(&l->routines[r][c].fields[i], __ATOMIC_RELAXED);
    if (l == &ledger_own && (size_class < 0 || size_class == samples[r].size_class))
      add_skipped(&sum.named, r);
  }
  return sum.named;
}
