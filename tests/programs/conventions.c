/* Calls with arguments in every kind of register and on the stack, and with each kind of result.
 * Prints how many calls were offloaded. A wrong result exits with its line. */
#include <complex.h>
#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(holds) ((holds) ? (void)0 : exit(__LINE__))

void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float,
                 float *, int);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
void cblas_dgbmv(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
double complex zdotc_(const int *, const void *, const int *, const void *, const int *);
float complex cdotu_(const int *, const void *, const int *, const void *, const int *);
int idamax_(const int *, const double *, const int *);

static double product(double a, double b) {
  double c = 0;
  cblas_dgemm(102, 111, 111, 1, 1, 1, 1, &a, 1, &b, 1, 0, &c, 1);
  return c;
}

int main(void) {
  const int one = 1, two = 2;
  const double complex z[] = {1 + 2 * I, 3 + 5 * I};
  const float complex c[] = {1 + 2 * I, 3 + 5 * I};
  const double x[] = {2, 3};
  double y = 5;
  float single = 5;
  REQUIRE(zdotc_(&one, z, &one, z + 1, &one) == 13 - I);
  REQUIRE(cdotu_(&one, c, &one, c + 1, &one) == -7 + 11 * I);
  REQUIRE(idamax_(&two, x, &one) == 2);
  cblas_dgbmv(102, 111, 1, 1, 0, 0, 7, x, 1, x + 1, 1, 11, &y, 1);
  REQUIRE(y == 97);
  cblas_sgemm(102, 111, 111, 1, 1, 1, 7, &(float){2}, 1, &(float){3}, 1, 11, &single, 1);
  REQUIRE(single == 97);

  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(FE_DIVBYZERO);
  REQUIRE(product(2, 3) == 6 && fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
  REQUIRE(product(DBL_MAX, 3) > DBL_MAX && fetestexcept(FE_OVERFLOW));
  fesetround(FE_UPWARD); /* which keeps a call on the CPU */
  REQUIRE(product(1 + DBL_EPSILON, 1 + DBL_EPSILON) == 1 + 3 * DBL_EPSILON);
  REQUIRE(fegetround() == FE_UPWARD);
  printf("%ld\n", ((int64_t (*)(void))dlsym(RTLD_DEFAULT, "offblas_gpu_calls"))());
  return 0;
}
