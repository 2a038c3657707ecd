#pragma once

typedef enum {
  GPU_OK,
  GPU_ABSENT,       /* none could be started: see gpu_problem() */
  GPU_NO_MEMORY,    /* for this call; the next one tries again */
  GPU_FAULT,        /* a vendor call failed, or the server did */
  GPU_LOST,         /* every device has been dropped after faults */
  GPU_BUSY,         /* others are ahead in the queue, or the server has all the clients it takes */
  GPU_NO_SOLVER,    /* the vendor's solver library is missing */
  GPU_NO_KERNELS,   /* this build has no kernels of its own for the device */
  GPU_UNSUITED,     /* the GPU would not give the result that the CPU gives */
  GPU_OUT_OF_RANGE, /* an input holds Inf or NaN, or numbers whose squares would */
  GPU_SINGULAR,     /* a matrix is singular or indefinite, or so within rounding */
  GPU_TOO_LARGE,    /* a LAPACK matrix has more elements than its routine takes */
  GPU_WRONG,        /* a result failed its check */
  GPU_NOT_RESIDENT, /* level 2 only gains from a matrix that is on the device already */
  GPU_STATUSES
} gpu_status;
