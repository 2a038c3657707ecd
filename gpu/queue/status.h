#pragma once

typedef enum {
  GPU_OK,
  GPU_ABSENT,    /* none could be started: see gpu_problem() */
  GPU_NO_MEMORY, /* for this call; the next one tries again */
  GPU_FAULT,     /* a vendor call failed */
  GPU_LOST,      /* every device has been dropped after faults */
  GPU_FORKED,    /* a GPU that was started before fork is of no use to the child */
  GPU_EXITING,
  GPU_NO_SOLVER, /* the vendor's solver library is missing */
  GPU_UNSUITED,  /* the GPU would not give the result that the CPU gives */
  GPU_STATUSES
} gpu_status;
