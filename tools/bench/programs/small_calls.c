/* Prints the nanoseconds that a 4 x 4 dgemm takes on each of N threads, to compare with and without
 * preloading. With 0 threads it makes one call and ends. Usage: small_calls N */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

int main(int count, char **arguments) {
  enum { ROUNDS = 60, CALLS = 20000 };
  const int threads = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 1;
  const int n = 4;
  const double a[16] = {1}, one = 1, zero = 0;
  double sum = 0;
  if (!threads) {
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, (double[16]){0}, &n);
    return 0;
  }
#pragma omp parallel num_threads(threads) reduction(+ : sum)
  {
    double c[16], best = 1;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp barrier
      const double began = omp_get_wtime();
      for (int i = 0; i < CALLS; i++)
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
      const double seconds = (omp_get_wtime() - began) / CALLS;
      best = seconds < best ? seconds : best;
    }
    sum += best;
  }
  printf("%.1f\n", sum / threads * 1e9);
  return 0;
}
