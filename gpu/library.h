/* Opening a vendor's libraries. They are never closed. */
#pragma once

#include "gpu/vendor.h"

/* The first of `files` that loads, or NULL. One that the program has loaded already is preferred. */
void *library_open(const char *const *files);

/* Fills each slot. Returns the first name that is missing, or NULL. */
const char *library_bind(void *library, const wanted_symbol *symbols);
