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
static _Atomic int64_t gpu_calls;
static struct timespec since;

/* A child reports its own calls. */
static void forget(void) {
  if (settings.keeps_figures)
    memset(table, 0, sizeof table);
  gpu_calls = 0;
}

void counters_start(void) {
  clock_gettime(CLOCK_REALTIME, &since);
  pthread_atfork(NULL, NULL, forget);
}

struct timespec counters_since(void) { return since; }

int counters_class_floor(int size_class) { return size_class ? 16 << 2 * size_class : 0; }

void counters_add(const call_record *entry) {
  if (entry->on_gpu)
    gpu_calls++;
  if (!settings.keeps_figures)
    return;
  int size_class = SIZE_CLASSES - 1;
  for (double n; n = counters_class_floor(size_class), entry->flops < 2 * n * n * n;)
    size_class--;
  counter_words one = {0};
  one.named.calls[entry->on_gpu] = 1;
  one.named.nanoseconds[entry->on_gpu] = entry->nanoseconds;
  one.named.bytes[entry->on_gpu] = entry->on_gpu ? entry->link_bytes : (int64_t)entry->bytes;
  one.named.reasons[entry->reason] = !entry->on_gpu;
  if (entry->on_gpu && entry->cpu_seconds > 0)
    one.named.nanoseconds_saved = (int64_t)(entry->cpu_seconds * 1e9) - entry->nanoseconds;
  for (int i = 0; i < FIELDS; i++)
    if (one.fields[i])
      __atomic_fetch_add(&table[entry->routine][size_class].fields[i], one.fields[i],
                         __ATOMIC_RELAXED);
}

int64_t counters_gpu_calls(void) { return gpu_calls; }

counters counters_sum(int routine, int size_class) {
  counter_words sum = {0};
  for (int r = 0; r < ROUTINES; r++)
    for (int c = 0; c < SIZE_CLASSES && (routine < 0 || routine == r); c++)
      for (int i = 0; i < FIELDS && (size_class < 0 || size_class == c); i++)
        sum.fields[i] += __atomic_load_n(&table[r][c].fields[i], __ATOMIC_RELAXED);
  return sum.named;
}
