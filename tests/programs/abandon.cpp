// Leaves BLAS and LAPACK calls in the way that the argument names, again and again. After each, the
// output must stay untouched, and later calls must be right and offloaded, from this thread and
// another.
#include <offblas.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <pthread.h>
#include <string>
#include <sys/time.h>
#include <thread>
#include <unistd.h>
#include <vector>

extern "C" {
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
void dgeev_(const char *, const char *, const int *, double *, const int *, double *, double *,
            double *, const int *, double *, const int *, double *, const int *, int *);
}

namespace {
constexpr int n = 400;
using matrix = std::vector<double>;
std::string way;
sigjmp_buf landing;

void require(bool holds, int status) {
  if (!holds)
    _exit(status);
}

void leave(int /*signal*/) {
  if (way.find("throw") != std::string::npos)
    throw 1;
  siglongjmp(landing, 1);
}

void multiply(matrix &c) {
  static const matrix ones(size_t{n} * n, 1);
  cblas_dgemm(102, 111, 111, n, n, n, 1, ones.data(), n, ones.data(), n, 0, c.data(), n);
}

void factor(matrix &a) {
  int pivots[n], info;
  for (size_t i = 0; i < a.size(); i++)
    a[i] = i % (n + 1) ? 1 : 2 * n;
  dgetrf_(&n, &n, a.data(), &n, pivots, &info);
  require(info == 0 && a[1] == 0.5 / n, 3);
}

void require_health() {
  matrix c(size_t{n} * n);
  const int64_t before = offblas_gpu_calls();
  multiply(c);
  require(std::count(c.begin(), c.end(), n) == long{n} * n, 4);
  factor(c);
  require(offblas_gpu_calls() == before + 2, 5);
}

// LAPACK calls its error handler from the depths of this, once the GPU has refused the NaN.
void provoke_handler(matrix &a) {
  const int order = 5, length = 99;
  double real[order], imaginary[order], work[length];
  int info;
  a.assign(a.size(), 1);
  a[7] = __builtin_nan("");
  dgeev_("N", "N", &order, a.data(), &order, real, imaginary, work, &order, work, &order, work,
         &length, &info);
  _exit(6);
}

void *work_for_ever(void *output) {
  for (;;) {
    multiply(*static_cast<matrix *>(output));
    factor(*static_cast<matrix *>(output));
    pthread_testcancel();
  }
}

void abandon(matrix &output, int microseconds) {
  if (way == "cancel") {
    pthread_t worker;
    pthread_create(&worker, nullptr, work_for_ever, &output);
    usleep(microseconds);
    pthread_cancel(worker);
    pthread_join(worker, nullptr);
  } else if (way == "signal" && !sigsetjmp(landing, 1)) {
    const itimerval once = {{0, 0}, {0, microseconds}};
    setitimer(ITIMER_REAL, &once, nullptr);
    work_for_ever(&output);
  } else if (way == "longjmp" && !sigsetjmp(landing, 1))
    provoke_handler(output);
  else if (way == "throw")
    try {
      provoke_handler(output);
    } catch (int) {
      return;
    }
}
} // namespace

extern "C" void xerbla_() { leave(0); }

int main(int /*count*/, char **arguments) {
  way = arguments[1];
  signal(SIGALRM, leave);
  matrix output(size_t{n} * n);
  if (way ==
      "signal") // the first time binds the symbols, in the loader, which no program may leave so
    require_health();
  for (int round = 0; round < (way == "signal" ? 120 : 8); round++) {
    abandon(output, 20 + round * round * 997 % 30000);
    output.assign(output.size(), -7);
    require_health();
    std::thread(require_health).join();
    require(std::count(output.begin(), output.end(), -7) == long{n} * n, 7);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel_state);
    require(cancel_state == PTHREAD_CANCEL_ENABLE, 8);
  }
}
