/* The cost model: the seconds that each side would take. Pure arithmetic. */
#pragma once

#include "core/ops/lapack_op.h"
#include "fallback/provider/provider.h"

enum { CPU_SAMPLES = 5 };

/* How much is known of a CPU. Each depth costs more to measure, and only lowers the estimates. */
typedef enum { DEPTH_NONE, DEPTH_ONE_CORE, DEPTH_FULL } cpu_depth;

typedef struct {
  const provider *provider;
  uint64_t serial, key;
  int threads, samples;
  precision precision;
  cpu_depth depth;
  double flops[CPU_SAMPLES],
      seconds[CPU_SAMPLES]; /* of square gemms, each twice the size of the last */
  double bandwidth;
} cpu_profile;

typedef struct {
  double latency, bandwidth; /* from host memory to host memory, with our staging */
  double rate;               /* of gemm on resident data */
} gpu_profile;

/* A call, as the model sees it. */
typedef struct {
  precision precision;
  double members;      /* that the CPU runs one at a time. The next two are for one of them */
  double flops, bytes; /* as many flops as a gemm would need for the same time, on the CPU */
  double cpu_threads;  /* over which we would spread the members */
  double cpu_waits;    /* seconds that its threads spend waiting for each other */
  double gpu_flops, link_bytes, gpu_waits; /* waits are seconds of kernels that cannot fill a GPU */
  bool overlaps;                           /* whether the GPU computes while it copies */
} work_size;

work_size model_op(const blas_op *o, int threads);
work_size model_task(const task *t);

/* With no profile, the slowest CPU that is likely. */
double model_cpu(const cpu_profile *cpu, const work_size *w);
double model_gpu(const gpu_profile *gpu, const work_size *w);

/* What a provider may take where it has no good path for a shape. Only a trial can tell. */
double model_cpu_at_worst(const cpu_profile *cpu, const work_size *w);

/* A fast GPU, for decisions that are made before the real one is started. */
gpu_profile model_optimistic_gpu(int threads);

double model_task_flops(const task *t);
double model_task_bytes(const task *t);
