#pragma once

#include "fallback/binding.h"
#include "shim/call.h"

/* Reads the settings, once. Another library's constructor may call us before ours has run. */
void entry_initialise(void);

/* Readies a binding for its first call. */
void entry_resolve(binding *b);

/* Follows a change in whether small calls are to be counted. */
void entry_review_shortcuts(void);

/* The trampoline's two calls. Each returns the function to pass the call on to, or NULL: from the
 * first, for "look closer"; from the second, for "served". */
void *entry_shortcut(const binding *b, const uint64_t *words);
void *entry_serve(binding *b, frame *f);
