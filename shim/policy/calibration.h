/* What this machine's CPU and GPU can do, measured on first need and cached. */
#pragma once

#include "shim/policy/cost_model.h"

/* Calibration is serialised. A profile may be read without the lock, but not made. */
void calibration_lock(void);
void calibration_unlock(void);

/* The profile of a provider at its thread count, measured at least to the given depth. */
const cpu_profile *calibration_cpu(const provider *p, int threads, precision letter,
                                   cpu_depth depth);

/* The best that is known of it without measuring, or NULL. Needs no lock. */
const cpu_profile *calibration_cpu_so_far(const provider *p, int threads, precision letter);

/* The profile of the GPU, which has been started. False if it could not be measured. */
bool calibration_gpu(gpu_profile *out, const cpu_profile *beside);

/* That of the GPU which these settings found on an earlier run. False if there is none. */
bool calibration_last_gpu(gpu_profile *out, const cpu_profile *beside);

/* The time of a trial op, on the provider or on the GPU beside it. 0 on failure. */
double calibration_seconds(const cpu_profile *cpu, bool on_cpu, const blas_op *trial);

/* Equal for trial ops that are timed as one. */
uint64_t calibration_shape(const blas_op *trial);
