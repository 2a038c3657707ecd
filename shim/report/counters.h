/* The counts behind the report. */
#pragma once

#include "entry_counts.h"
#include "shim/policy/placement.h"

#include <time.h>

enum { SIZE_CLASSES = 5 };
enum { ON_CPU, ON_GPU };

/* One call. */
typedef struct {
  int routine, reason;
  bool on_gpu;
  bool is_small; /* whether it is one of those that the fast path may skip */
  double flops, bytes, cpu_seconds;
  int64_t link_bytes, reused_bytes, nanoseconds;
} call_record;

/* Bytes are those referenced on the CPU, and those that crossed the link on the GPU. */
typedef struct {
  int64_t calls[2], nanoseconds[2], bytes[2], reused_bytes, nanoseconds_saved, reasons[REASONS];
} counters;

/* Small calls that were passed on unseen, for each routine. Each thread counts in one of the rows.
 * They are taken to be like those that were seen. */
enum { SKIP_ROWS = 16 };
typedef struct {
  alignas(64) _Atomic int64_t calls[ROUTINES];
} skip_row;
extern skip_row counters_skipped[SKIP_ROWS];

/* One call in so many is counted there and seen as well. */
enum { SKIP_PERIOD = 256 };

void counters_start(void);
/* Adds where an op of the call ran, and what it moved. */
void counters_note_placement(call_record *entry, const placement *where);
void counters_add(const call_record *entry);
int64_t counters_gpu_calls(void);

/* The sum over routines and size classes, where -1 stands for all. */
counters counters_sum(int routine, int size_class);

/* A class holds calls from this n of a square gemm with as many operations. */
int counters_class_floor(int size_class);

/* When this process, or the one that forked it, loaded us. */
struct timespec counters_since(void);
