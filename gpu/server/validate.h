/* Stands between a client's commands and the vendor's libraries. It is pure. */
#pragma once

#include "gpu/backend/device.h"

/* What a client's commands may refer to. */
typedef struct {
  buffer buffers[CHANNEL_BUFFERS];
  buffer staging;
} address_space;

/* Whether the command is well formed and stays inside that memory. If so, its device addresses have
 * become real pointers. The command must be the server's own copy. */
bool command_translate(command *c, const address_space *space);
