#include "shim/report/counters.h"
#include "shim/settings/settings.h"

#include <pthread.h>
#include <string.h>

enum { FIELDS = sizeof(counters) / sizeof(int64_t) };

typedef union {
  counters named;
  int64_t fields[FIELDS];
} counter_words;

static counter_words table[ROUTINES][SIZE_CLASSES];
skip_row counters_skipped[SKIP_ROWS];
/* The small calls that were seen, apart from the first, which is slow. */
static struct {
  _Atomic int64_t calls, nanoseconds, bytes;
  _Atomic int reason, size_class;
} samples[ROUTINES];
static _Atomic int64_t gpu_calls;
static struct timespec since;

/* A child reports its own calls. */
static void forget(void) {
  if (settings.keeps_figures) {
    memset(table, 0, sizeof table);
    memset(counters_skipped, 0, sizeof counters_skipped);
    memset(samples, 0, sizeof samples);
  }
  gpu_calls = 0;
}

void counters_start(void) {
  clock_gettime(CLOCK_REALTIME, &since);
  pthread_atfork(nullptr, nullptr, forget);
}

struct timespec counters_since(void) { return since; }

int counters_class_floor(int size_class) { return size_class ? 16 << 2 * size_class : 0; }

static void add_sample(const call_record *entry, int size_class) {
  const bool is_first = !samples[entry->routine].calls++;
  samples[entry->routine].nanoseconds += is_first ? 0 : entry->nanoseconds;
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
  if (!settings.keeps_figures)
    return;
  int size_class = SIZE_CLASSES - 1;
  for (double n; n = counters_class_floor(size_class), entry->flops < 2 * n * n * n;)
    size_class--;
  if (entry->is_small)
    add_sample(entry, size_class);
  counter_words one = {};
  one.named.calls[entry->on_gpu] = 1;
  one.named.nanoseconds[entry->on_gpu] = entry->nanoseconds;
  one.named.bytes[entry->on_gpu] = entry->on_gpu ? entry->link_bytes : (int64_t)entry->bytes;
  one.named.reused_bytes = entry->reused_bytes;
  one.named.reasons[entry->reason] = !entry->on_gpu;
  if (entry->on_gpu && entry->cpu_seconds > 0)
    one.named.nanoseconds_saved = (int64_t)(entry->cpu_seconds * 1e9) - entry->nanoseconds;
  for (int i = 0; i < FIELDS; i++)
    if (one.fields[i])
      __atomic_fetch_add(&table[entry->routine][size_class].fields[i], one.fields[i],
                         __ATOMIC_RELAXED);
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

counters counters_sum(int routine, int size_class) {
  counter_words sum = {};
  for (int r = routine < 0 ? 0 : routine; r < (routine < 0 ? ROUTINES : routine + 1); r++) {
    for (int c = 0; c < SIZE_CLASSES; c++)
      for (int i = 0; i < FIELDS && (size_class < 0 || size_class == c); i++)
        sum.fields[i] += __atomic_load_n(&table[r][c].fields[i], __ATOMIC_RELAXED);
    if (size_class < 0 || size_class == samples[r].size_class)
      add_skipped(&sum.named, r);
  }
  return sum.named;
}
