/* One LAPACK op on one device, committed entirely or not at all.
 *
 * A routine takes its inputs, computes, names its outputs, and states what must hold of them. No
 * output leaves the device until all of that has been found to hold. Results are too large to keep
 * in pinned memory until all have arrived, so each input that will be overwritten is copied aside
 * while the GPU computes, and put back if the download fails.
 *
 * Every matrix on the device stands for `batch` of them. After a failure all of these do nothing,
 * so a routine runs straight through. */
#pragma once

#include "core/ops/lapack_op.h"
#include "gpu/memory/operands.h"

enum { JOB_MATRICES = 192, JOB_MEASURES = 96, JOB_CONDITIONS = 64 };

/* A number on the device for each member, such as a norm. The first two are constants. */
typedef int measure;
enum { MEASURE_ZERO, MEASURE_ONE, MEASURE_CONSTANTS };

/* |value - expected| <= factor * scale * second_scale, and the right side is finite. */
typedef struct {
  measure value, expected;
  double factor;
  measure scale, second_scale;
  gpu_status otherwise;
} condition;

typedef struct {
  job job;
  packed_tile layout;
  char *copy;
} backup;

struct lapack_job {
  const lapack_op *op;
  gpu_status *statuses; /* as in gpu_call */
  channel *channel;
  device_memory *memory;
  element_type type; /* of the op's matrices */
  int64_t batch;

  operand matrices[JOB_MATRICES];
  bool has_freed;
  view measures;
  int measure_count, condition_count;
  condition conditions[JOB_CONDITIONS];
  operand outputs[LAPACK_OPERANDS];
  backup backups[LAPACK_OPERANDS];
  int output_count, backup_count;
  int settled_count;     /* the outputs that have passed already... */
  int64_t settled_event; /* ...and the event after which they are ready */
};

/* Runs the op's routine, and commits its outputs if they pass. Returns the range of the numbers
 * that were moved, or nullptr. */
const number_range *job_run(channel *c, const lapack_op *op, gpu_call *call);

static inline bool job_is_ok(const lapack_job *j) { return channel_is_ok(j->channel); }

/* New matrices, of the op's type or another. */
view job_matrix(lapack_job *j, int64_t rows, int64_t cols);
view job_matrix_of(lapack_job *j, element_type type, int64_t rows, int64_t cols);
/* Takes any view that begins where such a matrix does. */
void job_free(lapack_job *j, view v);

/* Uploads one of the op's inputs as it is, with its shape and its transposition. */
view job_input(lapack_job *j, const view *host);
/* Lets the next uploads run beside all that is queued from now on, until a matrix is freed. */
void job_admit_uploads(lapack_job *j);
/* Names the matrix that one of the op's outputs is to receive, unless that is empty. The two may
 * differ in type, and the matrix must not be changed or freed afterwards. */
void job_output(lapack_job *j, const view *host, view result);

/* Small matrices that the host works on, in the call's scratch memory. job_read waits, and its view
 * has no data after a failure. */
view job_host_matrix(lapack_job *j, element_type type, int64_t rows, int64_t cols);
view job_write(lapack_job *j, const view *host);
view job_read(lapack_job *j, view v, element_type type);

/* A place for a new measure, and that place as a 1 x 1 matrix. */
measure job_new_measure(lapack_job *j);
view job_measure_view(const lapack_job *j, measure m);
/* Conditions are judged in order, so the first that fails gives the reason. */
void job_require(lapack_job *j, condition c);
/* Judges the conditions so far, so that the outputs so far can be fetched while the rest is
 * computed. */
void job_settle(lapack_job *j);
