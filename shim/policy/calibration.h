/* What this machine's CPU and GPU can do, measured on first need and cached. */
#pragma once

#include "fallback/provider/provider.h"
#include "gpu/queue/command.h"
#include "gpu/queue/status.h"
#include "shim/policy/decide.h"

/* One provider at one thread count, in one precision, and the GPU beside it. */
typedef struct {
  const provider *provider;
  int threads;
  precision precision;
} subject;

/* Fills in the profiles that have been found so far. It takes no lock, and they never change. */
void calibration_recall(const subject *s, knowledge *known);

/* How the GPU is to compute in that precision: as the settings say, or as has been found faster. */
emulation calibration_emulation(precision p);

/* Runs `body` while no other thread is calibrating. If one is, and `may_decline`, returns false. */
bool calibration_exclusively(bool may_decline, void (*body)(void *), void *data);

/* The rest are for such a body. Each returns why it could not find out, or GPU_OK. */
gpu_status calibration_measure_cpu(const subject *s, cpu_depth depth);
/* Looks for the GPU that these settings found on an earlier run. */
gpu_status calibration_seek_gpu(const subject *s);
/* Starts the GPU, and measures it unless that has been done. */
gpu_status calibration_measure_gpu(const subject *s, bool may_decline);

/* The time of a trial op, on the provider or on the GPU beside it. 0 on failure. */
double calibration_seconds(const subject *s, bool on_cpu, const blas_op *trial);

/* Equal for trial ops that are timed as one. */
uint64_t calibration_shape(const blas_op *trial);
