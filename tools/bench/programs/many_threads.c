/* 64 threads that each make a number of dgemm calls, on shared inputs and neighbouring outputs.
 * Usage: many_threads N CALLS */
#include <omp.h>
#include <stdlib.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

int main(int count, char **arguments) {
  enum { THREADS = 64 };
  if (count != 3)
    return 2;
  const int n = (int)strtol(arguments[1], NULL, 10), calls = (int)strtol(arguments[2], NULL, 10);
  const long area = (long)n * n;
  double *a = malloc((size_t)area * (2 + THREADS) * sizeof(double)), one = 1, zero = 0;
  if (!a)
    return 1;
#pragma omp parallel for
  for (long i = 0; i < area * (2 + THREADS); i++)
    a[i] = 0.5;
  int wrong = 0;
#pragma omp parallel num_threads(THREADS) reduction(| : wrong)
  {
    double *c = a + (2 + omp_get_thread_num()) * area;
    for (int i = 0; i < calls; i++)
      dgemm_("N", "N", &n, &n, &n, &one, a, &n, a + area, &n, &zero, c, &n);
    wrong = c[0] != n / 4.0 || c[area - 1] != n / 4.0;
  }
  free(a);
  return wrong;
}
