/* Prepares, while no client is in a call, what a client's first calls would wait for. */
#pragma once

#include "gpu/server/resources.h"

/* Does one piece of that on a card. Each takes up to a few tenths of a second. */
void warm_up_step(shared_card *c, const gpu_settings *settings);
