/* The device's side of matrices that stay between calls. Each has a buffer of its own on the
 * process's first channel. If the server takes that back, the next call uploads the matrix again.
 */
#pragma once

#include "gpu/client/call.h"
#include "gpu/client/reuse.h"
#include "gpu/memory/operands.h"

/* Finds or makes the copies that the call asks for, so that operand_acquire uses them. It comes
 * before anything else takes memory or begins staging. Where `call->needs_resident`, it leaves
 * resident_confirm to the caller, who can then overlap that with the kernel. */
void resident_admit(device_memory *m, gpu_call *call);

/* Forgets the call's copies that no longer match the host. Returns whether there are any left. */
bool resident_confirm(device_memory *m);

/* A host view as it lies in one of the call's copies. It has no data if it lies in none. */
view resident_view(const device_memory *m, const view *host);

/* Adds what the copies have saved to the call's figures, with the bytes that crossed the link. */
void resident_account(const device_memory *m, gpu_call *call);

/* Frees one copy that this call does not use. False if there is none. */
bool resident_evict(device_memory *m);
