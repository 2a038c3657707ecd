/* This process's channels: who has which, and what is known of the devices behind them. */
#pragma once

#include "gpu/client/call.h"
#include "gpu/client/channel.h"

/* Called once, before anything else. Starts nothing. */
void gpu_configure(const gpu_settings *settings);

/* Reaches the server and its devices, and waits for them to start. If another thread is doing so,
 * and `may_decline`, it returns GPU_BUSY. */
gpu_status gpu_start(bool may_decline);
/* GPU_OK unless it is known that no call can use a GPU. */
gpu_status gpu_outlook(void);

/* For the report: the devices in use, and what went wrong. Either may be empty. */
const char *gpu_description(void);
const char *gpu_problem(void);

/* Whether calls have lately met each other on the device, from this process or any other. */
bool gpu_is_crowded(void);

/* The channels that one call holds, each to another device. */
typedef struct {
  channel *channels[GPU_MOST_DEVICES];
  int count;
  int64_t memory_cap;
} lease;

typedef struct {
  int most_devices;
  double bytes, flops;
} lease_size;

/* Runs `body` on channels of its own, with the worker threads at hand, and sets the call's status.
 * If the body is abandoned, its channels are closed. */
void lease_run(gpu_call *call, lease_size size, void (*body)(const lease *, void *), void *data);
