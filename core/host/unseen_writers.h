/* The allow-list under which page tables show every write. They miss those of another process to a
 * shared or file mapping, and those of a device to memory that is pinned. Both functions read
 * /proc, and are for use in a shelter. */
#pragma once

#include "core/host/write_watch.h"

/* What might write to this process's private memory unseen, as a clause, or nullptr if nothing can.
 */
const char *unseen_writer(void);

/* Visits the mappings that hold a range. Returns whether all are private and anonymous, leave no
 * hole, and were accepted by `visit`, if there is one. */
bool each_private_mapping(address_range r, bool (*visit)(address_range, void *), void *data);
