/* A device address is a reserved range that the host cannot touch. Its bytes live elsewhere. */
#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PINNED = -1 };

typedef struct block {
  char *address, *bytes;
  size_t size;
  int device;
  struct block *next;
} block;

static block *blocks;

static char *bytes_at(int device, const char *address, size_t size) {
  const block *b = blocks;
  while (b && !(b->address <= address && address + size <= b->address + b->size))
    b = b->next;
  REQUIRE(b && b->device == device);
  return b->bytes + (address - b->address);
}

char *device_bytes(int device, const void *address, size_t bytes) {
  return bytes_at(device, address, bytes);
}

char *device_matrix(int device, const void *address, int64_t rows, int64_t columns, int64_t ld,
                    int size) {
  REQUIRE(rows > 0 && columns > 0 && ld >= rows && (uintptr_t)address % (uintptr_t)size == 0);
  return bytes_at(device, address, (size_t)(((columns - 1) * ld + rows) * size));
}

static char *map(size_t size, int access) {
  char *address = mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(address != MAP_FAILED);
  madvise(address, size, MADV_HUGEPAGE);
  return address;
}

/* Pinned memory is the caller's own. */
static char *add_block(int device, size_t size, char *pinned) {
  REQUIRE(size && current_device >= 0);
  block *b = malloc(sizeof *b);
  REQUIRE(b);
  *b = (block){pinned ? pinned : map(size, PROT_NONE),
               pinned ? pinned : map(size, PROT_READ | PROT_WRITE), size, device, blocks};
  int64_t *used = device == PINNED ? &stats->pinned : &stats->used[device];
  int64_t *most = device == PINNED ? &stats->most_pinned : &stats->most_device;
  *used += (int64_t)size;
  *most = *used > *most ? *used : *most;
  stats->allocations++;
  blocks = b;
  return b->address;
}

static int remove_block(int device, const void *address) {
  run_all();
  block **link = &blocks;
  while (*link && (*link)->address != address)
    link = &(*link)->next;
  block *b = *link;
  REQUIRE(b && b->device == device);
  *(device == PINNED ? &stats->pinned : &stats->used[device]) -= (int64_t)b->size;
  if (device != PINNED) {
    munmap(b->bytes, b->size);
    munmap(b->address, b->size);
  }
  *link = b->next;
  free(b);
  return 0;
}

static size_t capacity(void) { return (size_t)setting("FAKE_GPU_MEMORY", INT64_C(8) << 30); }

int fake_memory_info(size_t *unused, size_t *total) {
  ENTER(LAUNCH_FAILED);
  if (current_device < 0)
    return BAD_DEVICE;
  *total = capacity();
  *unused = *total - (size_t)stats->used[current_device];
  return 0;
}

int fake_allocate(char **address, size_t bytes) {
  ENTER(OUT_OF_MEMORY);
  REQUIRE(current_device >= 0);
  if ((size_t)stats->used[current_device] + bytes > capacity() ||
      (int64_t)bytes > stats->allocation)
    return OUT_OF_MEMORY;
  *address = add_block(current_device, bytes, nullptr);
  memset(blocks->bytes, 0x5a, bytes); /* as if another client had left it */
  return 0;
}

int fake_release(void *address) {
  ENTER(LAUNCH_FAILED);
  return remove_block(current_device, address);
}

int fake_pin(void *address, size_t bytes, unsigned flags) {
  ENTER(OUT_OF_MEMORY);
  REQUIRE(flags == 1 && (uintptr_t)address % (uintptr_t)getpagesize() == 0);
  add_block(PINNED, bytes, address);
  return 0;
}

int fake_unpin(void *address) {
  ENTER(LAUNCH_FAILED);
  return remove_block(PINNED, address);
}

typedef struct {
  task task;
  char *to, *from;
  size_t to_pitch, from_pitch, width, height;
} copy;

static void run_copy(task *t) {
  const copy *c = (const copy *)t;
  for (size_t run = 0; run < c->height; run++)
    memcpy(c->to + run * c->to_pitch, c->from + run * c->from_pitch, c->width);
}

int fake_copy_runs(void *device, size_t device_pitch, void *host, size_t host_pitch, size_t width,
                   size_t height, bool up, void *queue) {
  ENTER(LAUNCH_FAILED);
  REQUIRE(width && height && width <= device_pitch && width <= host_pitch);
  REQUIRE(height == 1 || (device_pitch <= INT32_MAX && host_pitch <= INT32_MAX));
  char *far = bytes_at(current_device, device, (height - 1) * device_pitch + width);
  char *near = bytes_at(PINNED, host, (height - 1) * host_pitch + width);
  const copy c = up ? (copy){{.run = run_copy}, far, near, device_pitch, host_pitch, width, height}
                    : (copy){{.run = run_copy}, near, far, host_pitch, device_pitch, width, height};
  *(up ? &stats->bytes_up : &stats->bytes_down) += (int64_t)(width * height);
  enqueue(queue, &c.task, sizeof c);
  return 0;
}

int fake_upload(void *device, const void *host, size_t bytes, void *queue) {
  return fake_copy_runs(device, bytes, (void *)host, bytes, bytes, 1, true, queue);
}

int fake_download(void *host, const void *device, size_t bytes, void *queue) {
  return fake_copy_runs((void *)device, bytes, host, bytes, bytes, 1, false, queue);
}

/* The height holds the value. */
static void run_clear(task *t) {
  memset(((copy *)t)->to, (int)((copy *)t)->height, ((copy *)t)->width);
}

int fake_clear(void *device, unsigned char value, size_t bytes, void *queue) {
  ENTER(LAUNCH_FAILED);
  const copy c = {{.run = run_clear},
                  .to = bytes_at(current_device, device, bytes),
                  .width = bytes,
                  .height = value};
  enqueue(queue, &c.task, sizeof c);
  return 0;
}
