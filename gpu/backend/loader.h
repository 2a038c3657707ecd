/* Opening a vendor's libraries. They are never closed. */
#pragma once

#include "gpu/backend/vendor.h"

#include <limits.h>

/* Gives the folders in which the server's clients have such libraries. The list ends in nullptr. */
void loader_search_first(const char *const *folders);

/* The first of `files` that loads, or nullptr. One beside the library `neighbour`, which may be
 * nullptr, comes first, then one in those folders, the system's, and an SDK's. */
void *loader_open(const char *const *files, void *neighbour);

/* Fills each slot. Returns the first name that is missing, or nullptr. */
const char *loader_bind(void *library, const wanted_symbol *symbols);

/* The same, for names in which %c stands for a precision's letter. */
const char *loader_bind_precision(void *library, char letter, const wanted_symbol *symbols);

bool loader_folder(void *library, char folder[PATH_MAX]);
