/* The devices of this process, and who has which. Start-up, fork and exit are in lifecycle.c. */
#pragma once

#include "gpu/gpu.h"
#include "gpu/level3/executor.h"

#include <fenv.h>

/* A device, with what a call on it needs. */
typedef struct {
  device device;
  executor executor;
  int faults;
  bool busy, dropped;
} station;

/* The stations that one call holds, and the caller's state to put back. */
typedef struct {
  station *stations[GPU_MOST_DEVICES];
  int count;
  fenv_t environment;
  int cancel_state;
} lease;

/* Loads a vendor's libraries and opens the devices. On failure, gpu_problem says why. */
bool fleet_open(const gpu_settings *settings);

/* Waits for a device and takes it, with others that are free, up to `most`. */
gpu_status fleet_take(lease *l, int most);

/* Gives the devices back. Any that has failed is settled, and dropped if it keeps failing. */
void fleet_return(lease *l);

/* Holds back new calls and waits a while for those on other threads, and lets them go on. */
void fleet_pause(void);
void fleet_resume(void);

/* Waits for calls on other threads, and refuses all later ones. */
void fleet_close(void);

bool fleet_is_lost(void);

/* What one device may use: pinned memory, and device memory under the cap alone. */
int64_t fleet_pinned_share(void);
int64_t fleet_memory_cap(void);

/* The device memory that a call may take now, leaving room for others. The device is entered. */
int64_t fleet_budget(device *d);
