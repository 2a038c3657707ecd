/* offblas serve and offblas stop */
#include "tools/cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int command_serve(int count, char **arguments) {
  command_refuse_options(
      count, arguments, 0,
      "Usage: offblas serve\n"
      "Runs the server in the foreground, until it has been idle for OFFBLAS_LINGER.\n"
      "Programs start it by themselves, so this is only for seeing what it prints.\n");
  ((int (*)(void))dlsym(command_open_library(), "offblas_serve"))();
  command_fail("%s", errno == EADDRINUSE ? "the server is running already. offblas stop ends it"
                                         : strerror(errno));
}

int command_stop(int count, char **arguments) {
  command_refuse_options(
      count, arguments, 0,
      "Usage: offblas stop\n"
      "Ends your servers. Calls that they had in hand finish on the CPU, and later calls\n"
      "start another.\n");
  const int stopped = ((int (*)(void))dlsym(command_open_library(), "offblas_stop"))();
  if (stopped)
    printf("Stopped %d server%s.\n", stopped, stopped > 1 ? "s" : "");
  else
    puts("No server was running.");
  return EXIT_SUCCESS;
}
