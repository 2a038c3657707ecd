/* The offblas command: its subcommands, and what they share. */
#pragma once

#include <stdint.h>

int command_bench(int count, char **arguments);
int command_calibrate(int count, char **arguments);
int command_compare(int count, char **arguments);
int command_info(int count, char **arguments);
int command_init(int count, char **arguments);
int command_run(int count, char **arguments);
int command_selftest(int count, char **arguments);
int command_serve(int count, char **arguments);
int command_stop(int count, char **arguments);

/* Prints a message, and exits with status 2. */
[[noreturn, gnu::format(printf, 1, 2)]] void command_fail(const char *format, ...);

[[noreturn]] void command_help(const char *usage);

/* Answers --help, and refuses any other option or more than so many arguments. */
void command_refuse_options(int count, char **arguments, int most, const char *usage);

/* The path at which a shell would find a program. */
const char *command_find_program(const char *name);

/* An option's value, which must be a whole number within the bounds. */
int64_t command_number(const char *name, const char *text, int64_t least, int64_t most);

/* The path of the library that was built or installed with this program. */
const char *command_library(void);

/* Loads that library. */
void *command_open_library(void);

/* Readies the environment for a program to run with OffBLAS, and starts the server for it. Returns
 * the library. */
void *command_preload(const char *program);

/* Prints what the library finds on this machine, with a remedy for each problem. */
void command_describe(void *library);

double command_free_memory(void);
