/* Work runs only when someone asks about it, in a seeded order that respects nothing
 * but the waits. */
#include "tests/fake/fake.h"
#include "tools/problem/random.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  stream *stream;
  int64_t count;
} event;

enum { LONGEST_BACKLOG = 256 };

static stream *streams;

static bool run_one(void);

static uint64_t chance(uint64_t bound) {
  static uint64_t state;
  state = (state ? state : (uint64_t)setting("FAKE_GPU_SEED", 1)) + 0x9e3779b97f4a7c15U;
  return random_mix(state) % bound;
}

void enqueue(stream *s, const task *t, size_t bytes) {
  REQUIRE(s && s->device == current_device);
  task *copy = malloc(bytes);
  REQUIRE(copy);
  memcpy(copy, t, bytes);
  *(s->first ? &s->last->next : &s->first) = copy;
  s->last = copy;
  s->queued++;
  while (s->queued - s->done > LONGEST_BACKLOG && run_one()) { /* a real queue fills up too */
  }
}

/* One stream is favoured for a while, so that it can run far ahead of the others. */
static bool run_one(void) {
  static stream *favoured;
  stream *chosen = nullptr;
  uint64_t ready = 0;
  const bool keep = chance(16) != 0;
  for (stream *s = streams; s; s = s->next)
    if (s->first && (!s->first->after || s->first->after->done >= s->first->after_count) &&
        !(keep && chosen && chosen == favoured) && (!chance(++ready) || (keep && s == favoured)))
      chosen = s;
  if (!chosen)
    return false;
  favoured = chosen;
  task *t = chosen->first;
  if (t->run)
    t->run(t);
  chosen->first = t->next;
  chosen->done++;
  free(t);
  return true;
}

void run_some(void) {
  for (uint64_t count = chance(4); count && run_one(); count--) {
  }
}

void run_until_done(stream *s) {
  while (s->first)
    REQUIRE(run_one());
}

void run_all(void) {
  for (stream *s = streams; s; s = s->next)
    run_until_done(s);
}

int fake_stream_create(void **queue, unsigned flags) {
  ENTER(OUT_OF_MEMORY);
  REQUIRE(flags == 1 && current_device >= 0); /* a blocking stream would wait for other clients */
  stream *s = malloc(sizeof *s);
  REQUIRE(s);
  *s = (stream){.device = current_device, .next = streams};
  *queue = streams = s;
  return 0;
}

int fake_stream_finish(void *queue) {
  ENTER(LAUNCH_FAILED);
  run_until_done(queue);
  return 0;
}

int fake_stream_wait(void *queue, void *handle, unsigned flags) {
  ENTER(LAUNCH_FAILED);
  const event *e = handle;
  REQUIRE(!flags && e->stream); /* waiting for an event that was never recorded does nothing */
  enqueue(queue, &(task){.after = e->stream, .after_count = e->count}, sizeof(task));
  return 0;
}

int fake_event_create(void **handle, unsigned flags) {
  ENTER(LAUNCH_FAILED);
  REQUIRE(flags == 2 && current_device >= 0);
  *handle = calloc(1, sizeof(event));
  return 0;
}

int fake_event_record(void *handle, void *queue) {
  ENTER(LAUNCH_FAILED);
  stream *s = queue;
  REQUIRE(s->device == current_device);
  *(event *)handle = (event){s, s->queued};
  return 0;
}

int fake_event_query(void *handle) {
  ENTER(LAUNCH_FAILED);
  const event *e = handle;
  REQUIRE(e->stream);
  run_some();
  return e->stream->done >= e->count ? 0 : NOT_READY;
}
