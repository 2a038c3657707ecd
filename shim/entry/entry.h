#pragma once

#include "fallback/provider/binding.h"
#include "shim/decode/call.h"

/* Reads the settings, once. Another library's constructor may call us before ours has run. */
void entry_initialise(void);

/* Readies a binding for its first call. */
void entry_resolve(binding *b);

/* The trampoline's second call. Returns the function to pass the call on to, or nullptr if it has
 * been served. */
void *entry_serve(binding *b, frame *f);
