/* The server's end of one channel. Each has a thread, so a vendor's call that blocks holds up only
 * its own client. */
#pragma once

#include "gpu/server/resources.h"
#include "gpu/server/validate.h"

#include <sys/types.h>

typedef struct {
  int socket, seat;
  pid_t client;
  gpu_settings settings;
  int neighbours;
  shared_card *card;
  device *device;
  shared_memory mailbox_memory, staging;
  mailbox *mailbox;
  address_space space;
  uint64_t consumed;
  bool is_user; /* whether the card counts it as one */
  bool is_lost; /* the card no longer answers */
  /* For other threads to read: */
  _Atomic bool is_open;
  _Atomic int64_t held, pinned; /* bytes of device memory, and of staging */
  _Atomic int64_t active_at;    /* when it last had work in hand */
} session;

/* Opens the device that the hello asks for, and welcomes the client or tells it what is wrong. */
bool session_open(session *s, const hello *h);

/* Carries out commands until the client goes, stops or misbehaves. */
void session_serve(session *s);

/* Tells the client that its next call needs a new channel, unless it has just begun one. */
bool session_close_if_idle(const session *s);

/* Frees all that it holds, whether or not it was opened. */
void session_close(session *s);
