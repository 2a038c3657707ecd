/* Threads, fork, exit and signals around BLAS calls. The first argument names a scenario. Every
 * product is checked, and a wrong one exits with status 9. */
#include <dirent.h>
#include <dlfcn.h>
#include <offblas.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

enum { N = 96, THREADS = 64 };

/* Inputs are shared, and the threads' outputs are neighbouring rows of one matrix. */
static double a[N * N], b[N * N], c[THREADS * N * N];
static _Atomic int stop;
static _Thread_local int is_main;

static void require(int holds) {
  if (!holds)
    _exit(9);
}

static void multiply(long slot, int n) {
  double *mine = c + slot * N;
  const double before = mine[0];
  cblas_dgemm(102, 111, 111, n, n, n, 1, a, N, b, N, 1, mine, THREADS * N);
  for (long j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      require(mine[i + j * THREADS * N] == before + 6 * n);
}

static void *thrice(void *slot) {
  for (int i = 0; i < 3; i++)
    multiply((long)slot, N);
  return NULL;
}

static void *until_stopped(void *slot) {
  while (!stop)
    multiply((long)slot, N);
  return NULL;
}

static void *load_and_unload(void *file) {
  while (!stop)
    require(!dlclose(dlopen(file, RTLD_NOW)));
  return NULL;
}

static pthread_t spawn(void *(*run)(void *), void *argument) {
  pthread_t thread;
  require(!pthread_create(&thread, NULL, run, argument));
  return thread;
}

static void threads(char *library) {
  const pthread_t loader = spawn(load_and_unload, library);
  for (int round = 0; round < 2; round++) {
    pthread_t all[THREADS];
    for (long i = 0; i < THREADS; i++)
      all[i] = spawn(thrice, (void *)i);
    for (int i = 0; i < THREADS; i++)
      pthread_join(all[i], NULL);
  }
  stop = 1;
  pthread_join(loader, NULL);
}

static void openmp(void) {
#pragma omp parallel for num_threads(8)
  for (long i = 0; i < THREADS; i++)
    multiply(i, N);
}

/* The child prints whether it could use the GPU. */
static void fork_and_multiply(void) {
  fflush(stdout);
  const pid_t child = fork();
  if (!child) {
    multiply(1, N);
    printf("%ld", offblas_gpu_calls());
    exit(0);
  }
  int status;
  require(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void) {
  fork_and_multiply();
  const pthread_t other = spawn(until_stopped, NULL);
  usleep(50000); /* during start-up, if that is slow */
  while (!offblas_gpu_calls())
    fork_and_multiply();
  for (int i = 0; i < 5; i++)
    fork_and_multiply();
  stop = 1;
  pthread_join(other, NULL);
}

static void on_signal(int number) { require(number == SIGUSR1 && is_main); }

/* While the main thread blocks a signal, it must wait, and not go to one of ours. */
static void signals(void) {
  sigset_t set;
  multiply(0, N);
  signal(SIGUSR1, on_signal);
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGUSR1);
  usleep(100000);
  require(!sigpending(&set) && sigismember(&set, SIGUSR1));
  pthread_sigmask(SIG_SETMASK, NULL, &set);
  require(!sigismember(&set, SIGINT));
}

static long entries_in(const char *path) {
  DIR *folder = opendir(path);
  long count = 0;
  require(folder != NULL);
  while (readdir(folder))
    count++;
  closedir(folder);
  return count;
}

/* Prints resident KiB, descriptors and threads, early and at the end. */
static void endurance(long calls) {
  for (long i = 1; i <= calls; i++) {
    memset(c, 0, sizeof(double));
    cblas_dgemm(102, 111, 111, N - (int)(i % 50), N, N, 1, a, N, b, N, 0, c, N);
    require(c[0] == 6 * N);
    if (i != calls / 10 && i != calls)
      continue;
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(text, sizeof text, file) && !fclose(file));
    printf("%ld %ld %ld\n", 4 * strtol(strchr(text, ' '), NULL, 10), entries_in("/proc/self/fd"),
           entries_in("/proc/self/task"));
  }
}

static void multiply_once(void) { multiply(2, N); }

__attribute__((constructor)) static void fill(int count, char **arguments) {
  for (int i = 0; i < N * N; i++)
    a[i] = 2, b[i] = 3;
  if (count > 1 && !strcmp(arguments[1], "edges")) {
    atexit(multiply_once);
    multiply_once();
  }
}

int main(int count, char **arguments) {
  const char *scenario = count > 1 ? arguments[1] : "";
  const long number = count > 2 ? strtol(arguments[2], NULL, 10) : 0;
  is_main = 1;
  if (!strcmp(scenario, "threads"))
    threads(arguments[2]);
  else if (!strcmp(scenario, "openmp"))
    openmp();
  else if (!strcmp(scenario, "forks"))
    forks();
  else if (!strcmp(scenario, "signals"))
    signals();
  else if (!strcmp(scenario, "endurance"))
    endurance(number);
  else if (!strcmp(scenario, "pthread_exit")) {
    spawn(thrice, NULL);
    pthread_exit(NULL);
  } else if (!strcmp(scenario, "exit")) {
    pthread_detach(spawn(until_stopped, NULL));
    usleep((useconds_t)number * 1000);
  } else
    multiply_once();
  if (!strcmp(scenario, "exec"))
    execl(arguments[0], arguments[0], NULL);
  return 0;
}
