/* What the machine and this process's control groups allow it. */
#pragma once

#include <stdint.h>

/* The cores that are online, or fewer under a quota. Reads files, so keep the answer. */
int limits_cores(void);

/* The bytes that the process could still take, if no other did. */
int64_t limits_free_memory(void);

/* Whether the process can take so much more memory, with no risk of swapping or being killed. */
bool limits_have_room(int64_t bytes);

/* Fresh memory in huge pages, or nullptr if there is no such room. Free it with munmap. */
void *limits_map(int64_t bytes);

/* A hash of the process's control groups. For use in a shelter. */
uint64_t limits_group_hash(void);
