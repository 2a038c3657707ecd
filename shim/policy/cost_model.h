/* The cost model: the seconds that each side would take. Pure arithmetic. */
#pragma once

#include "core/ops/blas_op.h"
#include "core/ops/lapack_op.h"
#include "core/ops/level2_op.h"

enum { CPU_SAMPLES = 5 };

/* How much is known of a CPU. Each depth costs more to measure, and only lowers the estimates. */
typedef enum { DEPTH_NONE, DEPTH_ONE_CORE, DEPTH_FULL } cpu_depth;

typedef struct {
  int threads, samples;
  precision precision;
  cpu_depth depth;
  double flops[CPU_SAMPLES],
      seconds[CPU_SAMPLES]; /* of square gemms, each twice the size of the last */
  double bandwidth;
} cpu_profile;

typedef struct {
  double latency, bandwidth; /* from host memory to host memory, with our staging */
  double link;               /* of the link alone, both ways at once */
  double memory;             /* bytes a second that its kernels read */
  double rate;               /* of gemm on resident data */
  double emulated_rate;      /* the same where emulation has been found faster, or 0 */
} gpu_profile;

/* A call, as the model sees it. */
typedef struct {
  precision precision;
  double members;      /* that the CPU runs one at a time. The next two are for one of them */
  double flops, bytes; /* as many flops as a gemm would need for the same time, on the CPU */
  double cpu_threads;  /* over which we would spread the members */
  double cpu_waits;    /* seconds that its threads spend waiting for each other */
  double cpu_serial;   /* seconds on one core, for each member */
  double gpu_flops, link_bytes, gpu_waits; /* waits are seconds of kernels that cannot fill a GPU */
  double gpu_streamed;                     /* bytes that its matrix-vector products read */
  bool overlaps;                           /* whether the GPU computes while it copies */
  bool is_level2, can_be_emulated;
  double kept_bytes;      /* of link_bytes, those that are on the device already... */
  double returning_bytes; /* ...and those of one matrix that could stay there from now on, */
  double returns;         /* which has come back unchanged so often */
} work_size;

typedef struct {
  double cpu, gpu;
} estimate;

/* `cpu_threads` is the number over which the CPU would spread a batch's members. */
work_size model_op(const blas_op *o, int cpu_threads);
work_size model_level2(const level2_op *o);
work_size model_lapack(const lapack_op *op);

/* With no profile, the slowest CPU that is likely. */
double model_cpu(const cpu_profile *cpu, const work_size *w);
double model_gpu(const gpu_profile *gpu, const work_size *w);

/* What it costs to begin keeping a matrix on the GPU. */
double model_keeping(const gpu_profile *gpu, double bytes);

/* The part of that during which others could not use the device or the link. */
double model_gpu_service(const gpu_profile *gpu, const work_size *w);

/* What a provider may take where it has no good path for a shape. Only a trial can tell. */
double model_cpu_at_worst(const cpu_profile *cpu, const work_size *w);

/* A fast GPU, for decisions that are made before the real one is started. */
gpu_profile model_optimistic_gpu(int threads);
