/* Messages on a channel's socket. None of these raises a signal. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

enum { MESSAGE_MOST_FILES = 2 };

/* Never waits. */
bool message_send(int socket, const void *bytes, size_t count, const int *files, int file_count);

/* Never waits. Returns the length, 0 if the peer has gone, or -1 if nothing has come. Descriptors
 * are put in `files`, or refused if that is nullptr. */
ssize_t message_receive(int socket, void *bytes, size_t room, int files[MESSAGE_MOST_FILES]);

/* Waits until there is something to receive. False if the time ran out, or a signal came. */
bool message_wait(int socket, int64_t nanoseconds);

/* The peer's process, if it runs under our own user and group; otherwise -1. It is 0 for a process
 * in another PID namespace. */
pid_t message_trusted_peer(int socket);

/* The build id of this library, hashed. A client and a server must have the same. */
uint64_t message_build(void);
/* The same for a library that is mapped at `image`. */
uint64_t message_build_of(const char *image);
