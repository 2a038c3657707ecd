/* Sends a server seeded, damaged messages, and prints how many it accepted and refused. It fails if
 * the server goes away, or hands out device memory that holds anything but its filler.
 * Usage: fuzz-protocol LIBRARY SOCKET_NAME SEED */
#include "gpu/queue/message.h"
#include "gpu/queue/protocol.h"
#include "tools/problem/random.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

enum { ROUNDS = 2500, ORDER = 12, BUFFER_BYTES = 1 << 14, STAGING_BYTES = 1 << 14 };
static constexpr int64_t patience = 60000000000;

typedef struct {
  int socket;
  mailbox *mailbox;
  unsigned char *staging;
} client;

static uint64_t state;
static uint64_t below(uint64_t limit) { return random_mix(++state) % limit; }

static void *map_file(int file, size_t bytes, int protection) {
  void *memory = mmap(nullptr, bytes, protection, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED)
    err(EXIT_FAILURE, "mmap");
  close(file);
  return memory;
}

static int connect_to(const char *name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const int made = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  const int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
  if (made < 0 || connect(made, (struct sockaddr *)&address,
                          (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)))
    err(EXIT_FAILURE, "the server has gone");
  return made;
}

static ssize_t receive(int socket, void *bytes, size_t room, int *files) {
  if (!message_wait(socket, patience))
    errx(EXIT_FAILURE, "the server hangs");
  return message_receive(socket, bytes, room, files);
}

/* Returns whether the server carried the command out, rather than closing the channel. */
static bool post(const client *c, const command *next) {
  mailbox *m = c->mailbox;
  m->commands[m->posted % MAILBOX_COMMANDS] = *next;
  m->posted++;
  message_send(c->socket, "", 1, nullptr, 0);
  for (; m->consumed != m->posted; sched_yield())
    if (poll(&(struct pollfd){c->socket, POLLRDHUP, 0}, 1, 0))
      return false;
  return true;
}

static void require_fresh_memory(const client *c) {
  const copy_command all = {buffer_address(0), 0, STAGING_BYTES, STAGING_BYTES, 1, false};
  post(c, &(command){COMMAND_ALLOCATE, .memory = {0, BUFFER_BYTES}});
  post(c, &(command){COMMAND_COPY, STREAM_DOWN, .copy = all});
  post(c, &(command){.kind = COMMAND_RECOVER});
  for (int i = 0; i < STAGING_BYTES; i++)
    if (c->staging[i] != 0xff)
      errx(EXIT_FAILURE, "new device memory holds old data");
}

static client open_channel(const char *name, const hello *h) {
  client c = {.socket = connect_to(name)};
  int files[MESSAGE_MOST_FILES];
  welcome w;
  message_send(c.socket, h, sizeof *h, nullptr, 0);
  if (receive(c.socket, &w, sizeof w, files) != sizeof w || w.status != GPU_OK)
    errx(EXIT_FAILURE, "a good client was refused");
  if (!ftruncate(files[0], 0))
    errx(EXIT_FAILURE, "a client can shrink the server's memory");
  c.mailbox = map_file(files[0], sizeof(mailbox), PROT_READ | PROT_WRITE);
  close(files[1]);
  post(&c, &(command){COMMAND_PIN, .pin = {STAGING_BYTES, STAGING_BYTES}});
  receive(c.socket, &(int64_t){}, sizeof(int64_t), files);
  c.staging = map_file(files[0], STAGING_BYTES, PROT_READ | PROT_WRITE);
  require_fresh_memory(&c);
  for (int i = 0; i < STAGING_BYTES / (int)sizeof(double); i++)
    ((double *)c.staging)[i] = (double)below(64) - 20;
  return c;
}

static void close_channel(const client *c) {
  munmap(c->mailbox, sizeof(mailbox));
  munmap(c->staging, STAGING_BYTES);
  close(c->socket);
}

static view matrix(int which, element_type type) {
  return view_of(buffer_address(0) + (ptrdiff_t)which * BUFFER_BYTES / 6 / 16 * 16, ORDER, ORDER,
                 ORDER, type);
}

static command valid_command(void) {
  const precision p = (precision)below(PRECISIONS);
  const element_type type = precision_type(p);
  command c = {.kind = below(2) ? COMMAND_KERNEL : (uint32_t)below(COMMANDS)};
  if (c.kind == COMMAND_COPY)
    c.copy = (copy_command){buffer_address(0), 0, 1024, 1024, 16, true};
  else if (c.kind == COMMAND_BLAS)
    c.blas = (blas_op){OP_PRODUCT, p, 1, 1, matrix(0, type), matrix(1, type), matrix(2, type), 1};
  else if (c.kind == COMMAND_FACTOR)
    c.factor = (factor_command){(uint32_t)below(FACTORISATIONS),
                                p,
                                1,
                                matrix(0, type),
                                matrix(1, type),
                                matrix(2, TYPE_INT32),
                                matrix(3, type)};
  else if (c.kind == COMMAND_KERNEL) {
    c.kernel = (kernel_command){(uint32_t)below(KERNEL_COUNT),
                                p,
                                .m = (int32_t)below(ORDER),
                                .blocks = 2,
                                .lanes = 1 << below(9),
                                .mode = (int32_t)below(16),
                                .batch = 1,
                                .alpha = 1};
    for (int i = 0; i < KERNEL_OPERANDS; i++)
      c.kernel.operands[i] = matrix(i, type);
  } else {
    c.memory.buffer = 1;
    c.memory.bytes = 1;
  }
  return c;
}

/* Overwrites a few words with values near the edges that a check might miss. */
static void damage(void *message, size_t bytes) {
  static const uint32_t edges[] = {0, 1, 2, 13, 255, 4097, INT32_MAX, 1U << 31, UINT32_MAX};
  for (uint64_t count = below(4); count; count--) {
    const uint32_t word = below(4) ? edges[below(COUNT_OF(edges))] : (uint32_t)below(UINT32_MAX);
    memcpy((char *)message + 4 * below(bytes / 4), &word, sizeof word);
  }
}

/* A grid or a batch may be as large as the client likes, but the fake would take hours over it. */
static bool is_slow(const command *c) {
  return (c->kind == COMMAND_KERNEL && (double)c->kernel.blocks * (double)c->kernel.batch > 300) ||
         (c->kind == COMMAND_FACTOR && c->factor.batch > 300);
}

static void send_bad_hello(const char *name, hello h) {
  const int socket = connect_to(name);
  damage(&h, sizeof h);
  h.settings.linger = 0;
  h.kind = h.kind == HELLO_STOP ? HELLO_STATUS : h.kind;
  message_send(socket, &h, below(2) ? sizeof h : below(sizeof h), &socket, (int)below(2));
  close(socket);
}

static uint64_t build_of(const char *library) {
  const int file = open(library, O_RDONLY);
  if (file < 0)
    err(EXIT_FAILURE, "%s", library);
  return message_build_of(map_file(file, (size_t)lseek(file, 0, SEEK_END), PROT_READ));
}

int main(int count, char **arguments) {
  if (count != 4)
    errx(2, "give the library, the socket's name and a seed");
  const char *name = arguments[2];
  const hello h = {HELLO_OPEN, 0, build_of(arguments[1]), {.local_ranks = 1}};
  int accepted = 0, refused = 0;
  state = strtoull(arguments[3], nullptr, 10) << 32;
  client c = open_channel(name, &h);
  for (int round = 0; round < ROUNDS; round++) {
    command next = valid_command();
    damage(&next, command_bytes(next.kind));
    if (is_slow(&next))
      continue;
    const bool is_accepted = post(&c, &next) && post(&c, &(command){.kind = COMMAND_RECOVER});
    accepted += is_accepted;
    refused += !is_accepted;
    if (is_accepted && below(50))
      continue;
    damage(c.mailbox, offsetof(mailbox, problem));
    message_send(c.socket, "", 1, nullptr, 0);
    send_bad_hello(name, h);
    close_channel(&c);
    c = open_channel(name, &h);
  }
  close_channel(&c);
  printf("%d %d\n", accepted, refused);
  return EXIT_SUCCESS;
}
