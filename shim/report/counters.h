/* The counts behind the report. */
#pragma once

#include "shim/policy/placement.h"
#include "shim/report/ledger.h"

#include <time.h>

/* What is noted as a call begins. */
typedef struct {
  int64_t began;   /* or 0 if no figures are kept */
  int64_t inner;   /* the nanoseconds of this thread's calls so far */
  int64_t busy[2]; /* of the two ledgers */
} call_timer;

/* One call. */
typedef struct {
  int routine, reason;
  call_timer timer;
  bool on_gpu;
  bool is_small; /* whether it is one of those that the fast path may skip */
  double flops, bytes, cpu_seconds;
  int64_t link_bytes, reused_bytes;
} call_record;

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
/* Forgets all that this process has counted, and its family if it leads one. */
void counters_reset(void);

call_timer counters_begin(void);
/* Adds where an op of the call ran, and what it moved. */
void counters_note_placement(call_record *entry, const placement *where);
/* Each ends a call. Its time does not include that of any calls inside it that were counted. */
void counters_add(const call_record *entry);
void counters_add_other(const char *routine, const call_timer *timer);

int64_t counters_gpu_calls(void);

/* The sum over routines and size classes, where -1 stands for all. */
counters counters_sum(const ledger *l, int routine, int size_class);

/* A class holds calls from this n of a square gemm with as many operations. */
int counters_class_floor(int size_class);

/* When this process, or the one that forked it, loaded us. */
struct timespec counters_since(void);
