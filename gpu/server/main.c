/* The server: the library itself, run as a program by the dynamic loader. It finds its listening
 * socket at SERVER_LISTENER, and its arguments are the folders in which to look for the vendors'
 * libraries. It ends with _exit, since the vendors' exit handlers must not run beside their calls.
 */
#include "core/host/clock.h"
#include "core/host/process.h"
#include "gpu/backend/loader.h"
#include "gpu/queue/message.h"
#include "gpu/server/session.h"
#include "gpu/server/warm_up.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* Nanoseconds */
enum {
  TICK = 100000000,
  QUIET = 30000000,      /* with no call for so long, the server warms up */
  PATIENCE = 2000000000, /* for the first client to connect, and for any to say hello */
};
/* With a linger of 0, the server still waits this long for clients that are connected but idle. */
static constexpr int64_t longest_wait = 300LL * 1000000000;

static struct {
  pthread_mutex_t lock;
  session *sessions[SERVER_MOST_CHANNELS];
  int64_t stay_until; /* for the sake of clients that have gone */
  bool has_had_client;
  shared_card *warm_card; /* that of the first client to ask for lingering */
  gpu_settings warm_settings;
} server = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* With the lock held. */
static void exit_if_idle(void) {
  const int64_t now = clock_nanoseconds();
  for (int seat = 0; seat < SERVER_MOST_CHANNELS; seat++) {
    const session *s = server.sessions[seat];
    if (s && (!s->is_open || s->mailbox->lease == LEASE_BUSY ||
              now < s->active_at + (s->settings.linger ? s->settings.linger : longest_wait)))
      return;
  }
  if (now < server.stay_until)
    return;
  for (int seat = 0; seat < SERVER_MOST_CHANNELS; seat++)
    if (server.sessions[seat] && !session_close_if_idle(server.sessions[seat]))
      return;
  _exit(EXIT_SUCCESS);
}

static void send_status(int socket) {
  char text[STATUS_TEXT];
  FILE *out = fmemopen(text, sizeof text - 1, "w");
  if (!out)
    return;
  pthread_mutex_lock(&server.lock);
  fprintf(out, "Server: process %d, %ld MiB pinned\n", getpid(), resources_pinned() >> 20);
  for (int seat = 0; seat < SERVER_MOST_CHANNELS; seat++) {
    const session *s = server.sessions[seat];
    if (!s || !s->is_open)
      continue;
    process_state client = process_read(s->client);
    for (char *c = client.name; *c; c++)
      *c = (char)(*c < ' ' || *c > '~' ? '?' : *c);
    fprintf(out, "  Client: %s, process %d, %s, %ld MiB on %s\n", client.name, s->client,
            s->mailbox->lease == LEASE_BUSY ? "in a call" : "idle", ceil_div(s->held, MIB(1)),
            s->card->card.name);
  }
  pthread_mutex_unlock(&server.lock);
  fclose(out);
  message_send(socket, text, strnlen(text, sizeof text - 1), nullptr, 0);
}

static void *warm_up(void *unused) {
  for (;; clock_sleep(QUIET)) {
    bool is_quiet = true;
    pthread_mutex_lock(&server.lock);
    for (int seat = 0; seat < SERVER_MOST_CHANNELS; seat++) {
      const session *s = server.sessions[seat];
      is_quiet &= !s || (s->is_open && s->mailbox->lease != LEASE_BUSY &&
                         clock_nanoseconds() - s->active_at > QUIET);
    }
    pthread_mutex_unlock(&server.lock);
    if (is_quiet)
      warm_up_step(server.warm_card, &server.warm_settings);
  }
  return unused;
}

static bool start_thread(void *(*body)(void *), void *data) {
  pthread_t thread;
  return !pthread_create(&thread, nullptr, body, data) && !pthread_detach(thread);
}

static void serve_client(session *s, const hello *h) {
  const bool is_welcome = session_open(s, h), was_open = s->is_open;
  pthread_mutex_lock(&server.lock);
  if (!server.has_had_client)
    server.stay_until = 0;
  server.has_had_client = true;
  if (was_open && s->settings.linger && !server.warm_card) {
    server.warm_card = s->card;
    server.warm_settings = s->settings;
    start_thread(warm_up, nullptr);
  }
  pthread_mutex_unlock(&server.lock);
  if (is_welcome)
    session_serve(s);
  pthread_mutex_lock(&server.lock);
  s->is_open = false;
  if (was_open)
    server.stay_until = max64(server.stay_until, s->active_at + s->settings.linger);
  pthread_mutex_unlock(&server.lock);
}

static void *serve_connection(void *argument) {
  session *s = argument;
  hello h = {};
  const ssize_t length =
      message_wait(s->socket, PATIENCE) ? message_receive(s->socket, &h, sizeof h, nullptr) : 0;
  if (length >= (ssize_t)sizeof h.kind && h.kind == HELLO_STOP)
    _exit(EXIT_SUCCESS);
  if (length >= (ssize_t)sizeof h.kind && h.kind == HELLO_STATUS)
    send_status(s->socket);
  else if (length == sizeof h)
    serve_client(s, &h);
  if (s->is_lost) /* a context that has failed stays so, but a new process may get a good one */
    _exit(EXIT_FAILURE);
  close(s->socket);
  session_close(s);
  if (s->is_lost)
    _exit(EXIT_FAILURE);
  pthread_mutex_lock(&server.lock);
  server.sessions[s->seat] = nullptr;
  exit_if_idle();
  pthread_mutex_unlock(&server.lock);
  free(s);
  return nullptr;
}

static void admit(int socket) {
  const pid_t client = message_trusted_peer(socket);
  session *s = client < 0 ? nullptr : malloc(sizeof *s);
  int seat = 0;
  pthread_mutex_lock(&server.lock);
  while (seat < SERVER_MOST_CHANNELS && server.sessions[seat])
    seat++;
  if (s && seat < SERVER_MOST_CHANNELS) {
    *s = (session){.socket = socket, .seat = seat, .client = client};
    server.sessions[seat] = start_thread(serve_connection, s) ? s : nullptr;
  }
  const bool is_admitted = s && seat < SERVER_MOST_CHANNELS && server.sessions[seat];
  pthread_mutex_unlock(&server.lock);
  if (is_admitted)
    return;
  if (client >= 0)
    message_send(socket, &(welcome){.status = GPU_BUSY}, sizeof(welcome), nullptr, 0);
  close(socket);
  free(s);
}

/* These make the vendors' libraries compute in fewer bits. */
static void forget_precision_overrides(void) {
  for (char **entry = environ; *entry;) {
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
    const char *before = *entry;
    if (!strcmp(name, "NVIDIA_TF32_OVERRIDE") ||
        (!strncmp(name, "CU", 2) && strstr(name, "EMULAT")))
      unsetenv(name);
    entry += *entry == before;
  }
}

/* Undoes what the server has inherited from whichever client started it. */
static void shed_inheritance(void) {
  sigset_t none;
  for (int number = 1; number < SIGRTMIN; number++)
    signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  cpu_set_t all;
  memset(&all, 0xff, sizeof all);
  sched_setaffinity(0, sizeof all, &all);
  static const int resources[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU, RLIMIT_NOFILE};
  for (int i = 0; i < COUNT_OF(resources); i++) {
    struct rlimit limit;
    if (!getrlimit(resources[i], &limit))
      setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
  }
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  forget_precision_overrides();
}

/* Where memory runs out, the kernel should end the server and spare its clients. */
static void volunteer_for_oom(void) {
  FILE *file = fopen("/proc/self/oom_score_adj", "we");
  if (file) {
    fputs("1000", file);
    fclose(file);
  }
}

int main(int count, char **arguments) {
  int is_listening = 0;
  if (getsockopt(SERVER_LISTENER, SOL_SOCKET, SO_ACCEPTCONN, &is_listening,
                 &(socklen_t){sizeof(int)}) ||
      !is_listening || count < 1) {
    fputs("This is the library of OffBLAS " OFFBLAS_VERSION ". See offblas --help.\n", stderr);
    return 2;
  }
  fcntl(SERVER_LISTENER, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_NAME, "offblas-server");
  prctl(PR_SET_TIMERSLACK, 1000); /* naps are as short as 20 microseconds */
  shed_inheritance();
  volunteer_for_oom();
  loader_search_first((const char *const *)arguments + 1);
  server.stay_until = clock_nanoseconds() + PATIENCE;
  for (;;) {
    if (message_wait(SERVER_LISTENER, TICK)) {
      const int socket = accept4(SERVER_LISTENER, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (socket >= 0)
        admit(socket);
      else
        clock_sleep(TICK / 10); /* out of descriptors, until a session ends */
    } else {
      pthread_mutex_lock(&server.lock);
      exit_if_idle();
      pthread_mutex_unlock(&server.lock);
    }
  }
}
