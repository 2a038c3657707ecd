#include "tools/problem/parallel.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MOST_THREADS = 32, WORK_FOR_A_THREAD = 100000, RANGES_FOR_A_THREAD = 4 };

typedef struct {
  void (*body)(int64_t, int64_t, void *);
  void *data;
  int64_t count, range;
  _Atomic int64_t next;
} loop;

static void *run(void *argument) {
  loop *l = argument;
  for (int64_t begin; (begin = atomic_fetch_add(&l->next, l->range)) < l->count;)
    l->body(begin, begin + l->range < l->count ? begin + l->range : l->count, l->data);
  return nullptr;
}

void parallel_for(int64_t count, double work, void body(int64_t, int64_t, void *), void *data) {
  cpu_set_t mask;
  const int cores = work < 2 * WORK_FOR_A_THREAD || sched_getaffinity(0, sizeof mask, &mask)
                        ? 1
                        : CPU_COUNT(&mask);
  const int wanted = (int)fmax(1, fmin(fmin(cores, MOST_THREADS), work / WORK_FOR_A_THREAD));
  loop l = {body, data, count, wanted == 1 ? count + 1 : count / wanted / RANGES_FOR_A_THREAD + 1,
            0};
  pthread_t threads[MOST_THREADS];
  int started = 0;
  while (started < wanted - 1 && !pthread_create(&threads[started], nullptr, run, &l))
    started++;
  run(&l);
  while (started)
    pthread_join(threads[--started], nullptr);
}
