/* The counts behind the report. */
#pragma once

#include "shim/policy/decide.h"

#include <time.h>

enum { SIZE_CLASSES = 5 };
enum { ON_CPU, ON_GPU };

/* One call. */
typedef struct {
  int routine, reason;
  bool on_gpu;
  double flops, bytes, cpu_seconds;
  int64_t link_bytes, nanoseconds;
} tally_entry;

/* Bytes are those referenced on the CPU, and those that crossed the link on the GPU. */
typedef struct {
  int64_t calls[2], nanoseconds[2], bytes[2], nanoseconds_saved, reasons[REASONS];
} tally;

void tally_start(void);
void tally_add(const tally_entry *entry);
int64_t tally_gpu_calls(void);

/* The sum over routines and size classes, where -1 stands for all. */
tally tally_sum(int routine, int size_class);

/* A class holds calls from this n of a square gemm with as many operations. */
int tally_class_floor(int size_class);

/* When this process, or the one that forked it, loaded us. */
struct timespec tally_since(void);
