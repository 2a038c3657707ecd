#pragma once

#include <stdint.h>

/* Runs `body` over [0, count) in ranges, on more threads the more `work` there is, in elements.
 * No thread is left afterwards to spin beside whatever is timed next, as OpenMP's would. */
void parallel_for(int64_t count, double work, void body(int64_t begin, int64_t end, void *data),
                  void *data);
