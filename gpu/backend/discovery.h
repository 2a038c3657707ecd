/* Finding a vendor's libraries and devices, and saying what is wrong. */
#pragma once

#include "gpu/backend/device.h"
#include "gpu/queue/protocol.h"

/* The devices that one client's settings choose. */
typedef struct {
  const vendor *vendor;
  int ordinals[GPU_MOST_DEVICES], count;
  int neighbours; /* ranks, and repeats in the list, that are known to share one device */
} device_choice;

/* Starts the vendor's runtime, once. Each of these adds what is wrong to `problem`. */
device_choice discovery_choose(const gpu_settings *settings, char problem[PROTOCOL_TEXT]);

/* Sets how a device is to compute under those settings. False if it has no way to. */
bool discovery_choose_engines(device *d, const gpu_settings *settings, char problem[PROTOCOL_TEXT]);

[[gnu::format(printf, 2, 3)]] void discovery_add_problem(char problem[PROTOCOL_TEXT],
                                                         const char *format, ...);
