#include "gpu/client/channel_pool.h"
#include "core/host/clock.h"
#include "core/host/tuning.h"
#include "gpu/backend/discovery.h"

#include <stdlib.h>

enum {
  MOST_FAULTS = 3, /* in a row, on a device that still answers */
  PAUSE_SECONDS = 2,
  IDLE_SECONDS = 1, /* after which device memory is given back */
};

static struct {
  pthread_mutex_t lock;
  pthread_cond_t freed, used;
  station *stations;
  int count, neighbours; /* how many share one physical device's memory */
  _Atomic int working;
  int64_t memory_cap, leases;
  int pauses;
  bool closed;
} fleet = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .freed = PTHREAD_COND_INITIALIZER,
           .used = PTHREAD_COND_INITIALIZER};

static _Thread_local bool holding;

/* Sleeps until a call has been followed by a quiet spell, then frees the arenas. */
static void *release_idle(void *unused) {
  pthread_setname_np(pthread_self(), "offblas-idle");
  pthread_mutex_lock(&fleet.lock);
  for (int64_t tidied = 0; !fleet.closed;) {
    const int64_t leases = fleet.leases;
    if (leases == tidied) {
      pthread_cond_wait(&fleet.used, &fleet.lock);
      continue;
    }
    pthread_mutex_unlock(&fleet.lock);
    nanosleep(&(struct timespec){.tv_sec = IDLE_SECONDS}, NULL);
    pthread_mutex_lock(&fleet.lock);
    if (fleet.leases != leases || fleet.closed)
      continue;
    tidied = leases;
    for (station *s = fleet.stations; s < fleet.stations + fleet.count; s++)
      if (!s->busy && !fleet.pauses && s->device.arena.base && device_enter(&s->device)) {
        s->device.status = GPU_OK;
        device_release(&s->device);
        device_leave(&s->device);
      }
  }
  pthread_mutex_unlock(&fleet.lock);
  return unused;
}

bool fleet_open(const gpu_settings *settings) {
  discovery found;
  if (!discovery_run(&found, settings))
    return false;
  fleet.stations = calloc((size_t)found.count, sizeof(station));
  for (int i = 0; fleet.stations && i < found.count; i++)
    fleet.count += discovery_open(&found, i, &fleet.stations[fleet.count].device);
  fleet.working = fleet.count;
  fleet.neighbours = found.neighbours;
  fleet.memory_cap = settings->memory_cap ? settings->memory_cap : INT64_MAX / 4;
  if (fleet.count)
    pool_spawn(release_idle, NULL);
  return fleet.count > 0;
}

gpu_status fleet_take(lease *l, int most) {
  const gpu_status started = gpu_start();
  if (started != GPU_OK)
    return started;
  if (holding) /* a signal handler has interrupted a call */
    return GPU_UNSUITED;
  l->count = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &l->cancel_state);
  holding = true;
  pthread_mutex_lock(&fleet.lock);
  while (!fleet.closed && fleet.working) {
    for (station *s = fleet.stations; s < fleet.stations + fleet.count && l->count < most; s++)
      if (!s->busy && !s->dropped && !fleet.pauses) {
        s->busy = true;
        s->device.status = GPU_OK;
        l->stations[l->count++] = s;
      }
    if (l->count)
      break;
    pthread_cond_wait(&fleet.freed, &fleet.lock);
  }
  const gpu_status refusal = fleet.closed ? GPU_EXITING : GPU_LOST;
  pthread_mutex_unlock(&fleet.lock);
  feholdexcept(&l->environment);
  if (l->count)
    return GPU_OK;
  fleet_return(l);
  return refusal;
}

/* Returns whether the device is still of use. */
static bool recover(station *s) {
  device *d = &s->device;
  if (d->status == GPU_OK) {
    s->faults = 0;
    return true;
  }
  const bool entered = device_enter(d), answers = entered && device_synchronize(d);
  if (entered)
    device_leave(d);
  const bool keep = answers && (d->status != GPU_FAULT || ++s->faults < MOST_FAULTS);
  if (d->status == GPU_FAULT || !keep || (d->status == GPU_UNSUITED && d->code))
    discovery_add_problem("%s: %s failed with code %d%s", d->name, d->failed, d->code,
                          keep ? "" : ", and the device was dropped");
  return keep;
}

void fleet_return(lease *l) {
  for (int i = 0; i < l->count; i++) {
    const bool keep = recover(l->stations[i]);
    pthread_mutex_lock(&fleet.lock);
    l->stations[i]->busy = false;
    l->stations[i]->dropped = !keep;
    fleet.working -= !keep;
    fleet.leases++;
    pthread_cond_broadcast(&fleet.freed);
    pthread_cond_signal(&fleet.used);
    pthread_mutex_unlock(&fleet.lock);
  }
  holding = false;
  fesetenv(&l->environment);
  pthread_setcancelstate(l->cancel_state, NULL);
}

/* With the lock held. Never by a thread that has a device, as one in a signal handler may: it would
 * be waiting for itself. */
static void await_calls(const struct timespec *deadline) {
  for (station *s = fleet.stations; s < fleet.stations + fleet.count; s++)
    while (s->busy &&
           !(deadline ? pthread_cond_clockwait(&fleet.freed, &fleet.lock, CLOCK_MONOTONIC, deadline)
                      : pthread_cond_wait(&fleet.freed, &fleet.lock))) {
    }
}

void fleet_pause(void) {
  const struct timespec deadline = clock_after(PAUSE_SECONDS);
  if (holding)
    return;
  pthread_mutex_lock(&fleet.lock);
  fleet.pauses++;
  await_calls(&deadline);
  pthread_mutex_unlock(&fleet.lock);
}

void fleet_resume(void) {
  if (holding)
    return;
  pthread_mutex_lock(&fleet.lock);
  fleet.pauses--;
  pthread_cond_broadcast(&fleet.freed);
  pthread_mutex_unlock(&fleet.lock);
}

void fleet_close(void) {
  if (holding)
    return;
  pthread_mutex_lock(&fleet.lock);
  fleet.closed = true;
  pthread_cond_broadcast(&fleet.freed);
  await_calls(NULL);
  pthread_mutex_unlock(&fleet.lock);
}

bool fleet_is_lost(void) { return !fleet.working; }

int64_t fleet_pinned_share(void) { return tuning.pinned / fleet.count; }

int64_t fleet_memory_cap(void) { return fleet.memory_cap; }

int64_t fleet_budget(device *d) {
  return min64(fleet.memory_cap, device_available(d) / 2 / fleet.neighbours);
}
