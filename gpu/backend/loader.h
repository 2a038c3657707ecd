/* Opening a vendor's libraries. They are never closed. */
#pragma once

#include "gpu/backend/vendor.h"

#include <limits.h>

/* The first of `files` that loads, or NULL. One that the program has loaded comes first, then one
 * beside the library `neighbour` (which may be NULL), pip's or conda's, the system's,
 * and an SDK's. */
void *loader_open(const char *const *files, void *neighbour);

/* Fills each slot. Returns the first name that is missing, or NULL. */
const char *loader_bind(void *library, const wanted_symbol *symbols);

bool loader_folder(void *library, char folder[PATH_MAX]);
