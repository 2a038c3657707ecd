/* Passes a small call on from its sizes alone, in a few nanoseconds. */
#pragma once

#include "fallback/provider/binding.h"
#include "shim/decode/call.h"

/* The trampoline's first call. Returns the function to pass the call on to, or nullptr for "look
 * closer". */
void *fast_path_take(const binding *b, const uint64_t *words);

/* Whether the call is of a size that needs no model, though the report or the log had to see it. */
bool fast_path_is_small(const binding *b, const call *c);

/* Readies the fast path of a binding that is resolved. */
void fast_path_open(binding *b);

/* Follows a change of the mode, or in which calls are to be counted. */
void fast_path_review_all(void);

/* Lets calls through whose sizes are each at most those of `c`, in place of any lesser such call.
 */
void fast_path_extend(binding *b, const call *c);
