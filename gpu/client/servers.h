/* Finding, starting and stopping this user's servers.
 *
 * A server listens on an abstract socket whose name holds the user and a hash of all that decides
 * which GPU it uses and how: the build, the control groups, the hard resource limits, the vendors'
 * variables, and the folders that hold their libraries. So no job uses another job's allocation. */
#pragma once

#include "gpu/queue/protocol.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct {
  int socket; /* or -1 */
  pid_t server;
  gpu_status failure;
  const char *problem;
} connection;

/* Called at load, since the library may have been named by a relative path. */
void servers_configure(void);

/* Connects to the server for this process, starting it if there is none. `program` is the path of
 * the executable in whose Python environment to look for libraries, or nullptr for our own. */
connection servers_connect(const gpu_settings *settings, const char *program);

/* Starts that server and its GPU, and does not wait for either. */
void servers_warm(const gpu_settings *settings, const char *program);

/* Becomes that server. Returns only on failure, with errno set: EADDRINUSE if it is running. */
void servers_become(const gpu_settings *settings);

/* These two reach all the user's servers that share this XDG_RUNTIME_DIR, and count them. */
int servers_describe(FILE *out);
int servers_stop(void);
