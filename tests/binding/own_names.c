/* Functions that only share their names with the BLAS, as in C ports of LINPACK. */
int isamax(int n, const float *x) { return x[n - 1] > x[0] ? n : 1; }

void scopy(int n, const float *x, float *y) {
  while (n--)
    y[n] = x[n];
}

int sgemm_64(int a, int b) { return a * b; }
int dgemm_(int a) { return a; }

int run(void) {
  const float x[] = {1, 6};
  float y[2];
  scopy(2, x, y);
  return sgemm_64(isamax(2, x), (int)y[1]) + dgemm_(3);
}
