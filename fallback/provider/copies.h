/* Several copies of OffBLAS may meet in one process: another installation's, or liboffblas64. None
 * is ever taken for a provider. The first to have a library's functions serves their calls, and the
 * others pass them on. */
#pragma once

#include "fallback/provider/elf.h"

bool copies_include(const object *o);

/* Whether a function is one of any copy's thunks. */
bool copies_own(const void *address);

/* Whether a copy was loaded before this one. */
bool copies_has_earlier(void);
