/* Which server is this process's, and where that server is to look for the vendors' libraries. For
 * use in a shelter. */
#pragma once

#include <limits.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MOST_FOLDERS = 16 };

typedef struct {
  struct sockaddr_un address;
  socklen_t length;
  char folders[MOST_FOLDERS][PATH_MAX];
  int folder_count;
} server_name;

/* `library` is our own path. */
void server_name_find(server_name *name, const char *library, const char *program, int backend);

/* How the names of all this user's servers begin. */
void server_name_prefix(char prefix[48]);

/* The address of an abstract socket. */
socklen_t server_name_address(struct sockaddr_un *address, const char *text);
