/* Writing that cannot kill the program. */
#pragma once

#include <stddef.h>

/* Writes all of `bytes`, or returns false with errno set. A closed pipe or a limit on file sizes is
 * then an error, where it would have killed the program. */
bool safe_write(int file, const void *bytes, size_t count);

/* Writes a message of at most a few hundred bytes to stderr in that way. */
[[gnu::format(printf, 1, 2)]] void safe_print(const char *format, ...);
