/* The cost model, and the decision that stands on it. */
#include "shim/policy/decide.h"
#include "tests/unit/unit.h"

#include <math.h>

/* 100 GFLOP/s, and half of that when small. */
static const cpu_profile cpu = {.threads = 4,
                                .samples = 2,
                                .precision = PRECISION_D,
                                .depth = DEPTH_FULL,
                                .flops = {1e6, 1e9},
                                .seconds = {2e-5, 1e-2},
                                .bandwidth = 1e10};
static const gpu_profile fast = {
    .latency = 3e-5, .bandwidth = 2e10, .link = 5e10, .memory = 1e12, .rate = 1e13};
static const gpu_profile slow = {
    .latency = 3e-5, .bandwidth = 2e10, .link = 5e10, .memory = 1e11, .rate = 5e10};

static work_size gemm(int64_t m, int64_t n, int64_t k) {
  const blas_op o = product_of(m, n, k);
  return model_op(&o, 1);
}

static knowledge knowing(const gpu_profile *gpu) {
  return (knowledge){
      .threads = 4, .cpu = &cpu, .gpu = gpu, .gpu_was_sought = true, .gpu_is_current = true};
}

static decision once_started(work_size w, knowledge known) {
  return decide(&w, &known, &(policy_state){.is_repaid = true});
}

static void check_model(void) {
  const work_size large = gemm(1000, 1000, 1000), skinny = gemm(10000, 10000, 10);
  CHECK(large.flops == 2e9 && large.link_bytes == 24e6);
  CHECK(fabs(model_cpu(&cpu, &large) - 0.02) < 1e-6);
  CHECK(model_cpu(&cpu, &skinny) > 0.02 + 0.07); /* the same flops, and 800 MB more */
  CHECK(model_gpu(&fast, &large) > 24e6 / fast.bandwidth &&
        model_gpu(&slow, &large) > 2e9 / slow.rate);
  for (int64_t n = 1; n < 20000; n += n / 4 + 1) {
    const work_size w = gemm(n, n, n), larger = gemm(n + 1, n + 1, n + 1);
    CHECK(model_cpu(&cpu, &w) < model_cpu(&cpu, &larger) &&
          model_gpu(&fast, &w) < model_gpu(&fast, &larger));
    CHECK(model_gpu_service(&fast, &w) <= model_gpu(&fast, &w));
  }
}

static void check_sides(void) {
  const decision tiny = once_started(gemm(20, 20, 20), knowing(&fast));
  CHECK(tiny.reason == REASON_TOO_SMALL && tiny.always_cpu);
  const decision large = once_started(gemm(1000, 1000, 1000), knowing(&fast));
  CHECK(!large.need && large.reason == REASON_NONE && large.most_backlog > 0 &&
        large.most_backlog < 0.01);
  CHECK(once_started(gemm(1000, 1000, 1000), knowing(&slow)).reason == REASON_TOO_SMALL);
  CHECK(once_started(gemm(1000, 1000, 1000), knowing(nullptr)).need == NEED_GPU);

  knowledge known = knowing(&fast);
  known.slowdown = (estimate){1, 50};
  CHECK(once_started(gemm(1000, 1000, 1000), known).reason == GPU_BUSY);
}

static int calls_before_start(work_size w, knowledge known) {
  policy_state state = POLICY_START;
  int calls = 0;
  while (decide(&w, &known, &state).reason == REASON_START_NOT_REPAID)
    calls++;
  return state.is_repaid ? calls : -1;
}

static void check_start(void) {
  knowledge eager = knowing(&fast);
  eager.is_eager = true;
  CHECK(calls_before_start(gemm(4000, 4000, 4000), knowing(&fast)) == 0);
  CHECK(calls_before_start(gemm(300, 300, 300), knowing(&fast)) > 50);
  CHECK(calls_before_start(gemm(300, 300, 300), eager) < 10);
  CHECK(calls_before_start(gemm(60, 60, 60), knowing(&fast)) == -1);

  /* A GPU that is measured to beat the guess gets a call that the guess would refuse. */
  const gpu_profile coherent = {
      .latency = 5e-6, .bandwidth = 4e11, .link = 9e11, .memory = 4e12, .rate = 6e13};
  CHECK(calls_before_start(gemm(60, 60, 60), knowing(&coherent)) > 0);
}

static void check_reuse(void) {
  const level2_op o = {OP_PRODUCT, PRECISION_D, .a = view_of(nullptr, 8000, 8000, 8000, TYPE_D)};
  work_size gemv = model_level2(&o);
  CHECK(once_started(gemv, knowing(&fast)).reason == GPU_NOT_RESIDENT);
  CHECK(calls_before_start(gemv, knowing(&fast)) == -1);
  gemv.kept_bytes = view_bytes(&o.a, 1);
  const decision kept = once_started(gemv, knowing(&fast));
  CHECK(kept.reason == REASON_NONE && !kept.starts_keeping && kept.seconds.gpu < 1e-3);

  work_size skinny = gemm(8000, 16, 8000);
  skinny.returning_bytes = gemv.kept_bytes;
  skinny.returns = 2;
  CHECK(!once_started(skinny, knowing(&fast)).starts_keeping);
  skinny.returns = 20;
  CHECK(once_started(skinny, knowing(&fast)).starts_keeping);
  skinny.returning_bytes = 1e6;
  CHECK(!once_started(skinny, knowing(&fast)).starts_keeping);
}

int main(void) {
  check_reuse();
  check_model();
  check_sides();
  check_start();
}
