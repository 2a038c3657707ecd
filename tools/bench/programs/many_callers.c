/* Threads or processes that each multiply matrices of their own.
 * Usage: many_callers threads|processes CALLERS N K CALLS */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static int multiply(int n, int k, int calls) {
  const long area = (long)n * k;
  const double one = 1, zero = 0;
  double *a = malloc((size_t)(2 * area + (long)n * n) * sizeof(double));
  if (!a)
    return 1;
  double *c = a + 2 * area;
  for (long i = 0; i < 2 * area + (long)n * n; i++)
    a[i] = 0.5;
  for (int i = 0; i < calls; i++)
    dgemm_("N", "N", &n, &n, &k, &one, a, &n, a + area, &k, &zero, c, &n);
  const int is_wrong = c[0] != k / 4.0 || c[(long)n * n - 1] != k / 4.0;
  free(a);
  return is_wrong;
}

int main(int count, char **arguments) {
  int numbers[4], wrong = 0;
  for (int i = 0; i < 4; i++) {
    numbers[i] = count == 6 ? (int)strtol(arguments[2 + i], NULL, 10) : 0;
    if (numbers[i] < 1)
      return 2;
  }
  if (*arguments[1] == 't') {
#pragma omp parallel num_threads(numbers[0]) reduction(| : wrong)
    wrong = multiply(numbers[1], numbers[2], numbers[3]);
    return wrong;
  }
  for (int i = 0; i < numbers[0]; i++)
    if (!fork())
      return multiply(numbers[1], numbers[2], numbers[3]);
  for (int status; wait(&status) > 0;)
    wrong |= status != 0;
  return wrong;
}
