#include "gpu/server/resources.h"
#include "core/host/resource_limits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ORDINALS = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held across a vendor's call */
static shared_memory spare;
static _Atomic int64_t pinned;

bool shared_memory_create(shared_memory *m, int64_t bytes) {
  const int file = memfd_create("offblas", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  const bool is_sized = file >= 0 && !ftruncate(file, bytes) &&
                        !fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  char *base = is_sized ? mmap(nullptr, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                        : MAP_FAILED;
  if (base == MAP_FAILED && file >= 0)
    close(file);
  *m = base == MAP_FAILED ? (shared_memory){} : (shared_memory){{base, bytes}, file};
  return base != MAP_FAILED;
}

void shared_memory_destroy(shared_memory *m) {
  if (m->memory.base) {
    munmap(m->memory.base, (size_t)m->memory.bytes);
    close(m->file);
  }
  *m = (shared_memory){};
}

static shared_card *open_card(const vendor *v, int ordinal, char problem[PROTOCOL_TEXT]) {
  shared_card *c = calloc(1, sizeof *c);
  device report = {.failed = "allocating memory"};
  if (c && card_open(&c->card, v, ordinal, &report) &&
      device_fail(&report, shared_memory_create(&c->board, sizeof(board)) ? GPU_OK : GPU_NO_MEMORY,
                  0, "making shared memory"))
    return c;
  discovery_add_problem(problem, "device %d could not be opened: %s failed with code %d", ordinal,
                        report.failed, report.code);
  free(c);
  return nullptr;
}

shared_card *resources_card(const vendor *v, int ordinal, char problem[PROTOCOL_TEXT]) {
  static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
  static shared_card *_Atomic cards[MOST_ORDINALS];
  if (ordinal >= MOST_ORDINALS)
    return nullptr;
  if (!cards[ordinal]) {
    pthread_mutex_lock(&opening);
    if (!cards[ordinal])
      cards[ordinal] = open_card(v, ordinal, problem);
    pthread_mutex_unlock(&opening);
  }
  return cards[ordinal];
}

device *resources_take_device(shared_card *c) {
  pthread_mutex_lock(&lock);
  device *d = c->spares;
  if (d)
    c->spares = d->next_spare;
  pthread_mutex_unlock(&lock);
  d = d ? d : calloc(1, sizeof *d);
  if (d) {
    d->card = &c->card;
    d->vendor = c->card.vendor;
    device_select(d);
  }
  return d;
}

void resources_return_device(shared_card *c, device *d) {
  d->status = GPU_OK;
  for (stream *s = d->streams; s < d->streams + STREAMS; s++)
    s->recorded = s->completed = 0;
  pthread_mutex_lock(&lock);
  d->next_spare = c->spares;
  c->spares = d;
  pthread_mutex_unlock(&lock);
}

/* An integrated GPU's memory is the host's, of which the program and its backups need their half.
 * What its driver calls free knows nothing of cgroups, nor of cached files that can be dropped. */
int64_t resources_budget(shared_card *c, device *d, int64_t mine, int neighbours) {
  size_t unused = 0, capacity = 0;
  DEVICE_CALL(d, memory_info, &unused, &capacity);
  const int64_t on_host = c->card.is_integrated ? limits_free_memory() : 0;
  pthread_mutex_lock(&lock);
  c->total = (c->card.is_integrated ? clamp64(on_host / 2 + c->held / 2, 0, (int64_t)capacity)
                                    : (int64_t)unused + c->held) /
             2;
  const int64_t left = c->total - (c->held - mine);
  pthread_mutex_unlock(&lock);
  return clamp64(left, 0, c->total / max64(neighbours, c->users));
}

bool resources_account(shared_card *c, int64_t bytes, bool is_optional) {
  pthread_mutex_lock(&lock);
  const bool fits = !is_optional || c->held + bytes <= c->total;
  c->held += fits ? bytes : 0;
  pthread_mutex_unlock(&lock);
  return fits;
}

static bool pin_fresh(device *d, shared_memory *m, int64_t bytes) {
  if (atomic_fetch_add(&pinned, bytes) + bytes <= SERVER_MOST_PINNED &&
      shared_memory_create(m, bytes)) {
    if (!d->vendor->calls->pin(m->memory.base, (size_t)bytes, RUNTIME_PIN_PORTABLE))
      return true;
    shared_memory_destroy(m);
  }
  pinned -= bytes;
  return false;
}

/* A small request leaves the spare to a client that would wait longer without it. */
bool resources_pin(device *d, shared_memory *m, int64_t least, int64_t most) {
  *m = (shared_memory){};
  pthread_mutex_lock(&lock);
  if (least > SPARE_STAGING / 32 && least <= SPARE_STAGING && SPARE_STAGING <= most) {
    *m = spare;
    spare = (shared_memory){};
  }
  pthread_mutex_unlock(&lock);
  return m->memory.base || (limits_have_room(least) && pin_fresh(d, m, least));
}

void resources_unpin(device *d, shared_memory *m) {
  if (m->memory.base) {
    DEVICE_CALL(d, unpin, m->memory.base);
    pinned -= m->memory.bytes;
    shared_memory_destroy(m);
  }
}

bool resources_has_spare(void) {
  pthread_mutex_lock(&lock);
  const bool has_spare = spare.memory.base != nullptr;
  pthread_mutex_unlock(&lock);
  return has_spare;
}

void resources_pin_spare(device *d) {
  shared_memory fresh;
  if (!limits_have_room(SPARE_STAGING) || !pin_fresh(d, &fresh, SPARE_STAGING))
    return;
  pthread_mutex_lock(&lock);
  spare = fresh;
  pthread_mutex_unlock(&lock);
}

int64_t resources_pinned(void) { return pinned; }
