/* A fresh output has no pages yet, and faulting them in is slower than copying. So some threads ask
 * the kernel for them while the uploads run. That changes no contents. */
#pragma once

#include "core/host/thread_pool.h"
#include "core/ops/blas_op.h"

typedef struct {
  job job;
  char *begin, *end;
  int64_t piece;
  _Atomic bool cancelled;
} prefault;

void prefault_begin(prefault *p, const blas_op *o);
void prefault_end(prefault *p);
