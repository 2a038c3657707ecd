/* Prints the most stack that a thread's first products and solves use, in bytes. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *,
            int *, double *, double *, int *);
void dgetrf_(int *, int *, double *, int *, int *, int *);
void dsyev_(const char *, const char *, int *, double *, int *, double *, double *, int *, int *);

enum { N = 400, STACK = 1 << 20, PAINT = 0xa5 };

static _Alignas(4096) unsigned char stack[STACK];
static double a[N * N], c[N * N], values[N];
static int pivots[N];

static void *work(void *top) {
  int n = N, small = 40, length = N * N, info;
  double one = 1, zero = 0;
  *(char **)top = __builtin_frame_address(0);
  for (int round = 0; round < 12; round++) {
    for (int i = 0; i < N * N; i++)
      a[i] = i % (N + 1) ? 1 : N;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    dgetrf_(&n, &n, c, &n, pivots, &info);
    dsyev_("V", "L", &small, a, &n, values, c, &length, &info);
  }
  return NULL;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  unsigned char *top, *deepest = stack;
  memset(stack, PAINT, sizeof stack);
  if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
      pthread_create(&thread, &attributes, work, (void *)&top) || pthread_join(thread, NULL))
    return 1;
  while (*deepest == PAINT)
    deepest++;
  printf("%ld\n", top - deepest);
  return 0;
}
