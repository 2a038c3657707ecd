#pragma once

/* Says whether preloading can reach a program's BLAS, without running it. Exits if there is no such
 * program. */
const char *program_inspect(const char *name);
