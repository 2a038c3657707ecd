#include "shim/policy/cost_model.h"
#include "core/ops/plan.h"
#include "fallback/cpu/batch.h"

#include <math.h>

static const double call_overhead = 1e-7, slowest_rate = 2e9, slowest_bandwidth = 1e9;

/* Between two rungs, time follows a power of the flops. Beyond the ends it is proportional. */
static double gemm_seconds(const cpu_profile *c, double flops) {
  int sample = 0;
  while (sample + 1 < c->samples && c->flops[sample + 1] <= flops)
    sample++;
  if (sample + 1 == c->samples || flops <= c->flops[0])
    return c->seconds[sample] * flops / c->flops[sample];
  const double share = log(flops / c->flops[sample]) / log(c->flops[sample + 1] / c->flops[sample]);
  return c->seconds[sample] * pow(c->seconds[sample + 1] / c->seconds[sample], share);
}

double model_cpu(const cpu_profile *cpu, const work_size *w) {
  if (!cpu)
    return w->members * w->flops / slowest_rate;
  if (w->cpu_threads > 1) /* each member on one core, all sharing the memory */
    return w->members *
           ((w->flops * cpu->seconds[0] / cpu->flops[0] + call_overhead) / w->cpu_threads +
            w->bytes / fmax(cpu->bandwidth, 1e10 * w->cpu_threads));
  /* The rungs include the traffic of a square gemm. A skinny call has more. */
  const double edge = cbrt(w->flops / (precision_is_complex(w->precision) ? 8 : 2));
  const double more_bytes = fmax(0, w->bytes - 3 * edge * edge * precision_size(w->precision));
  return w->members * (gemm_seconds(cpu, w->flops) + more_bytes / cpu->bandwidth + call_overhead) +
         (cpu->threads > 1 ? w->cpu_waits : 0);
}

/* OpenBLAS runs some rank updates on one core, and substitutes at a few nanoseconds an element. How
 * a provider copes with many small calls at once is hardest of all to foresee. */
double model_cpu_at_worst(const cpu_profile *cpu, const work_size *w) {
  if (!cpu || w->members > 1)
    return 10 * model_cpu(cpu, w);
  return fmax(2.5 * model_cpu(cpu, w),
              w->flops * cpu->seconds[0] / cpu->flops[0] + w->bytes / slowest_bandwidth);
}

double model_gpu(const gpu_profile *gpu, const work_size *w) {
  const double copying = w->link_bytes / gpu->bandwidth,
               computing = w->gpu_flops / gpu->rate + w->gpu_waits;
  return gpu->latency + fmax(copying, computing) +
         fmin(copying, computing) * (w->overlaps ? 0.3 : 1);
}

gpu_profile model_optimistic_gpu(int threads) {
  return (gpu_profile){.latency = 4e-5, .bandwidth = fmin(7e9 * threads, 45e9), .rate = 40e12};
}

work_size model_op(const blas_op *o, int threads) {
  const blas_op one = op_members(*o, 0, 1), sent = plan_device_part(*o);
  const double order = (double)op_k(o);
  work_size w = {.precision = o->precision,
                 .members = (double)o->batch,
                 .flops = op_flops(&one) * (op_is_triangular(o) ? 1.25 : 1),
                 .bytes = op_bytes_read(&one) + op_bytes_written(&one),
                 .cpu_threads = cpu_spreads(o, threads) ? (double)min64(threads, o->batch) : 1,
                 .gpu_flops = op_flops(o) * 1.15,
                 .link_bytes = op_bytes_read(&sent) + op_bytes_written(o),
                 .overlaps = true};
  /* Substitution is one long chain, and a small product on a triangle or a mirror is
   * a short one. */
  if (op_shaped_factor(o))
    w.gpu_waits = order * (o->kind == OP_SOLVE ? 4e-7 : 1e-7);
  return w;
}

double model_task_flops(const task *t) {
  const double m = (double)max64(t->a.rows, t->a.cols), n = (double)min64(t->a.rows, t->a.cols);
  const double cube = n * n * n, solving = n * n * (double)t->b.cols, k = (double)t->values.rows;
  const double householder = 2 * m * n * n - 2 * cube / 3;
  const double flops[TASK_KINDS] = {
      [TASK_GETRF] = householder / 2,
      [TASK_GETRS] = 2 * solving,
      [TASK_GESV] = householder / 2 + 2 * solving,
      [TASK_GETRI] = 4 * cube / 3,
      [TASK_POTRF] = cube / 3,
      [TASK_POTRS] = 2 * solving,
      [TASK_POSV] = cube / 3 + 2 * solving,
      [TASK_POTRI] = 2 * cube / 3,
      [TASK_TRTRS] = solving,
      [TASK_TRTRI] = cube / 3,
      [TASK_GEQRF] = householder,
      [TASK_ORGQR] = 4 * m * n * k - 2 * (m + n) * k * k + 4 * k * k * k / 3,
      [TASK_ORMQR] = (4 * m - 2 * k) * k * (double)(t->right ? t->b.rows : t->b.cols),
      [TASK_SYEV] = (t->u.rows ? 4.5 : 2.5) * cube,
      [TASK_SYGV] = (t->u.rows ? 5.5 : 3) * cube,
      [TASK_SVD] =
          householder / 2 + (t->u.rows || t->vt.rows ? householder / 2 + 10 * cube : 6 * cube),
  };
  return flops[t->kind] * (precision_is_complex(t->precision) ? 4 : 1);
}

double model_task_bytes(const task *t) {
  const bool only_reads_a = t->kind == TASK_GETRS || t->kind == TASK_POTRS ||
                            t->kind == TASK_TRTRS || t->kind >= TASK_ORMQR;
  return view_bytes(&t->a, 1) * (only_reads_a ? 1 : 2) + 2 * view_bytes(&t->b, 1) +
         view_bytes(&t->u, 1) + view_bytes(&t->vt, 1);
}

work_size model_task(const task *t) {
  /* The share of gemm's rate that each side reaches, and the microseconds that each waits for a
   * column: a CPU only if threaded. They err towards the CPU, since providers differ far more here
   * than in level 3. */
  static const struct {
    double cpu, gpu, cpu_wait, gpu_wait;
  } traits[TASK_KINDS] = {
      [TASK_GETRF] = {0.55, 0.4, 2, 2.4},  [TASK_GETRS] = {0.8, 0.5, 0, 1},
      [TASK_GESV] = {0.55, 0.4, 2, 2.6},   [TASK_GETRI] = {0.5, 0.35, 0.5, 1},
      [TASK_POTRF] = {0.6, 0.4, 0.8, 1},   [TASK_POTRS] = {0.8, 0.5, 0, 1},
      [TASK_POSV] = {0.7, 0.4, 0.8, 2},    [TASK_POTRI] = {0.6, 0.15, 0.5, 0.6},
      [TASK_TRTRS] = {0.8, 0.5, 0, 0.5},   [TASK_TRTRI] = {0.6, 0.15, 0.3, 0.5},
      [TASK_GEQRF] = {0.25, 0.2, 3, 4.5},  [TASK_ORGQR] = {0.35, 0.3, 0.5, 1.5},
      [TASK_ORMQR] = {0.4, 0.3, 0.5, 1.5}, [TASK_SYEV] = {0.1, 0.07, 0, 14},
      [TASK_SYGV] = {0.12, 0.07, 0, 16},   [TASK_SVD] = {0.1, 0.07, 0, 40},
  };
  const double flops = model_task_flops(t), bytes = model_task_bytes(t);
  const double columns = (double)min64(t->a.rows, t->a.cols);
  return (work_size){.precision = t->precision,
                     .members = 1,
                     .flops = flops / traits[t->kind].cpu,
                     .bytes = bytes / 2,
                     .cpu_threads = 1,
                     .gpu_flops = flops / traits[t->kind].gpu,
                     .link_bytes =
                         bytes * 1.5, /* one way at a time, and an input is copied aside */
                     .cpu_waits = columns * traits[t->kind].cpu_wait * 1e-6,
                     .gpu_waits = (columns + 100) * traits[t->kind].gpu_wait * 1e-6 *
                                  (precision_is_complex(t->precision) ? 1.5 : 1)};
}
