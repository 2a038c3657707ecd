#include "gpu/client/servers.h"
#include "core/host/clock.h"
#include "core/host/descriptors.h"
#include "core/host/shelter.h"
#include "gpu/client/server_name.h"
#include "gpu/queue/message.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_STACK = 64 << 10, CONNECT_TRIES = 8 };
static constexpr int64_t reply_timeout = 2000000000;

/* clone, under the name that sanitizers do not take for a fork. */
/* NOLINTNEXTLINE(*-reserved-identifier) */
int __clone(int (*)(void *), void *stack, int flags, void *argument, ...);

static char library[PATH_MAX];

void servers_configure(void) {
  Dl_info self;
  if (dladdr((void *)servers_configure, &self) &&
      (*self.dli_fname == '/' || !realpath(self.dli_fname, library)))
    snprintf(library, sizeof library, "%s", self.dli_fname);
}

/* All that is needed to become a server, made ready beforehand. */
typedef struct {
  server_name name;
  const char *loader, *arguments[MOST_FOLDERS + 3];
  char **environment;
  int error;
  alignas(16) char stacks[2][CHILD_STACK];
} launch;

static bool is_passed_on(const char *entry) {
  static const char *const withheld[] = {"LD_PRELOAD=", "LD_AUDIT=", "OFFBLAS_"};
  for (int i = 0; i < COUNT_OF(withheld); i++)
    if (!strncasecmp(entry, withheld[i], strlen(withheld[i])))
      return false;
  return !getauxval(AT_SECURE);
}

/* The dynamic loader runs the library as a program, which needs no permission to execute it and
 * cannot be of another build. The environment is to be freed. */
static bool prepare_launch(launch *l) {
  Dl_info loader;
  size_t count = 0;
  while (environ && environ[count])
    count++;
  l->environment = (char **)calloc(count + 1, sizeof(char *));
  if (!l->environment || !dladdr(dlsym(RTLD_DEFAULT, "_r_debug"), &loader))
    return false;
  for (size_t i = 0, kept = 0; i < count && environ[i]; i++)
    if (is_passed_on(environ[i]))
      l->environment[kept++] = environ[i];
  if (getauxval(AT_BASE))
    dladdr((void *)getauxval(AT_BASE), &loader);
  l->loader = loader.dli_fname;
  l->arguments[0] = "offblas serve";
  l->arguments[1] = library;
  for (int i = 0; i <= l->name.folder_count; i++)
    l->arguments[2 + i] = i < l->name.folder_count ? l->name.folders[i] : nullptr;
  return true;
}

/* This and the next three may run in a child that shares our memory, so they only make system
 * calls. Binding the name is the election: of many that start at once, one wins. */
#define IN_CHILD __attribute__((no_sanitize("address", "thread")))

IN_CHILD static bool listen_at(const launch *l) {
  const long listener = syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
  return listener >= 0 && !syscall(SYS_bind, listener, &l->name.address, l->name.length) &&
         !syscall(SYS_listen, listener, 2 * SERVER_MOST_CHANNELS) &&
         (listener == SERVER_LISTENER || syscall(SYS_dup3, listener, SERVER_LISTENER, 0) >= 0);
}

IN_CHILD static void execute(const launch *l) {
  closefrom(SERVER_LISTENER + 1);
  if (!syscall(SYS_chdir, "/"))
    syscall(SYS_execve, l->loader, l->arguments, l->environment);
}

/* The server gets a session of its own and none of the program's descriptors: a pipe that it kept
 * open would hang whoever reads the program's output. */
IN_CHILD static int become_daemon(void *argument) {
  launch *l = argument;
  syscall(SYS_setsid);
  closefrom(0);
  for (int i = 0; i < SERVER_LISTENER; i++)
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  if (listen_at(l))
    execute(l);
  l->error = errno;
  return 0;
}

IN_CHILD static int start_and_orphan(void *argument) {
  launch *l = argument;
  if (__clone(become_daemon, l->stacks[1] + CHILD_STACK, CLONE_VM | CLONE_VFORK | SIGCHLD, l) < 0)
    l->error = errno;
  return 0;
}

/* Returns once the name is bound, with 0 or an errno. The program's memory is not copied. Its one
 * short-lived child has no exit signal, so the program gets no SIGCHLD, and wait does not see it.
 */
static int start_server(launch *l) {
  l->error = prepare_launch(l) ? 0 : ENOMEM;
  const pid_t child =
      l->error ? 0
               : __clone(start_and_orphan, l->stacks[0] + CHILD_STACK, CLONE_VM | CLONE_VFORK, l);
  if (child < 0)
    l->error = errno;
  else if (child)
    waitpid(child, nullptr, __WCLONE);
  free((void *)l->environment);
  return l->error;
}

/* A socket that is connected, or -1 with errno set. It is never one of the standard streams. */
static int connect_to(const struct sockaddr_un *address, socklen_t length) {
  const int made =
      descriptor_above_streams(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (made < 0 || !connect(made, (const struct sockaddr *)address, length))
    return made;
  const int error = errno;
  close(made);
  errno = error;
  return -1;
}

typedef struct {
  const gpu_settings *settings;
  const char *program;
  connection result;
} connect_request;

static void connect_or_start(void *argument) {
  connect_request *r = argument;
  connection *c = &r->result;
  launch l;
  server_name_find(&l.name, library, r->program, r->settings->backend);
  int error = 0;
  /* Another client's server may have bound the name and not yet be listening, or be about to exit.
   */
  for (int tries = 0; tries < CONNECT_TRIES && (!error || error == EADDRINUSE); tries++) {
    c->socket = connect_to(&l.name.address, l.name.length);
    if (c->socket >= 0 || errno != ECONNREFUSED)
      break;
    clock_sleep(error ? 100000L << tries : 0);
    error = start_server(&l);
  }
  c->failure = c->socket < 0 && !error && errno == EAGAIN ? GPU_BUSY : GPU_ABSENT;
  c->problem = "the server could not be started";
  c->server = c->socket < 0 ? -1 : message_trusted_peer(c->socket);
  if (c->socket >= 0 && c->server < 0) {
    c->problem = "another user has taken the server's name";
    close(c->socket);
    c->socket = -1;
  }
}

connection servers_connect(const gpu_settings *settings, const char *program) {
  connect_request r = {settings, program, {.socket = -1}};
  shelter_run(connect_or_start, &r);
  return r.result;
}

static void send_hello(int socket, hello_kind kind, const gpu_settings *settings) {
  const hello h = {kind, 0, message_build(), *settings};
  message_send(socket, &h, sizeof h, nullptr, 0);
}

void servers_warm(const gpu_settings *settings, const char *program) {
  const connection c = servers_connect(settings, program);
  if (c.socket >= 0) {
    send_hello(c.socket, HELLO_WARM, settings);
    close(c.socket);
  }
}

/* The hello waits in the socket's queue until the server is running. */
static void become(void *settings) {
  launch l;
  server_name_find(&l.name, library, nullptr, ((const gpu_settings *)settings)->backend);
  if (prepare_launch(&l) && listen_at(&l)) {
    send_hello(connect_to(&l.name.address, l.name.length), HELLO_WARM, settings);
    execute(&l);
  }
  free((void *)l.environment);
}

void servers_become(const gpu_settings *settings) { shelter_run(become, (void *)settings); }

/* Sends each server a hello, and passes its socket on. */
static int greet_all(hello_kind kind, void then(int socket, pid_t server, FILE *), FILE *out) {
  char prefix[48], line[512];
  int count = 0;
  server_name_prefix(prefix);
  FILE *sockets = fopen("/proc/net/unix", "re");
  while (sockets && fgets(line, sizeof line, sockets)) {
    char *name = strstr(line, " @");
    if (!name || strncmp(name + 2, prefix, strlen(prefix)) != 0 || !strstr(line, " 00010000 "))
      continue; /* that is the flag of a listening socket */
    struct sockaddr_un address;
    name[strcspn(name, "\n")] = 0;
    const socklen_t length = server_name_address(&address, name + 2);
    const int socket = connect_to(&address, length);
    const pid_t server = socket < 0 ? -1 : message_trusted_peer(socket);
    if (server >= 0) {
      send_hello(socket, kind, &(gpu_settings){});
      then(socket, server, out);
      count++;
    }
    if (socket >= 0)
      close(socket);
  }
  if (sockets)
    fclose(sockets);
  return count;
}

static void print_reply(int socket, pid_t server, FILE *out) {
  char text[STATUS_TEXT];
  const ssize_t length =
      message_wait(socket, reply_timeout) ? message_receive(socket, text, sizeof text, nullptr) : 0;
  if (length > 0)
    fprintf(out, "%.*s%s", (int)length, text, text[length - 1] == '\n' ? "" : "\n");
  else
    fprintf(out, "Server: process %d, which does not answer\n", server);
}

static void await_exit(int socket, pid_t server, FILE *) {
  if (!message_wait(socket, reply_timeout) && server > 0 && !kill(server, SIGKILL))
    message_wait(socket, reply_timeout);
}

int servers_describe(FILE *out) { return greet_all(HELLO_STATUS, print_reply, out); }
int servers_stop(void) { return greet_all(HELLO_STOP, await_exit, nullptr); }
