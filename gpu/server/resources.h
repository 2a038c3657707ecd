/* What the server's sessions share: cards, their memory, pinned memory, and handles to reuse. */
#pragma once

#include "gpu/backend/discovery.h"

/* Memory that a client maps too. */
typedef struct {
  buffer memory;
  int file;
} shared_memory;

typedef struct {
  card card;
  shared_memory board;
  device *spares;
  int64_t held;          /* by all sessions */
  _Atomic int64_t total; /* that they may hold: half of what was free, or theirs, when last asked */
  _Atomic int users;     /* sessions that hold some, or have asked to */
} shared_card;

/* Zeroed memory whose size is sealed, so that a client cannot make the server fault on it. */
bool shared_memory_create(shared_memory *m, int64_t bytes);
void shared_memory_destroy(shared_memory *m);

/* Opens a card, once. On failure returns nullptr, and says why. */
shared_card *resources_card(const vendor *v, int ordinal, char problem[PROTOCOL_TEXT]);

/* Streams and handles on that card, made or reused, and selected for this thread; or nullptr. */
device *resources_take_device(shared_card *c);
/* The device is idle, and holds no memory. */
void resources_return_device(shared_card *c, device *d);

/* The most that a session which holds `mine` may hold now, as one of at least `neighbours`. */
int64_t resources_budget(shared_card *c, device *d, int64_t mine, int neighbours);
/* Counts memory that a session takes or gives back. Taking fails if it would exceed the total. */
bool resources_account(shared_card *c, int64_t bytes, bool is_optional);

/* Pinned staging memory of `least` to `most` bytes. It has never been another client's. */
bool resources_pin(device *d, shared_memory *m, int64_t least, int64_t most);
/* The device is done with it. */
void resources_unpin(device *d, shared_memory *m);
/* Pins SPARE_STAGING for the next client. Only one thread does so, if there is none. */
void resources_pin_spare(device *d);
bool resources_has_spare(void);
int64_t resources_pinned(void);
