#include "shim/policy/cost_model.h"
#include "core/ops/plan.h"
#include "gpu/queue/command.h"

#include <math.h>

static constexpr double call_overhead = 1e-7;
static constexpr double slowest_rate = 2e9;
static constexpr double slowest_bandwidth = 1e9;
static constexpr double transposing_bandwidth = 4e9;
static constexpr double faulting_bandwidth = 5e9;
static constexpr double substitution_step = 4e-7;
static constexpr double core_bandwidth =
    16e9; /* on the fast side, so that it errs towards the CPU */

/* Between two samples, time follows a power of the flops. Beyond the ends it is proportional. */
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
    return w->members * (w->flops / slowest_rate + w->cpu_serial);
  if (w->cpu_threads > 1) /* each member on one core, all sharing the memory */
    return w->members *
           ((w->flops * cpu->seconds[0] / cpu->flops[0] + call_overhead) / w->cpu_threads +
            w->bytes / fmax(cpu->bandwidth, 1e10 * w->cpu_threads));
  /* The samples include the traffic of a square gemm. A skinny call has more. */
  const double edge = cbrt(w->flops / (precision_is_complex(w->precision) ? 8 : 2));
  const double more_bytes = fmax(0, w->bytes - 3 * edge * edge * precision_size(w->precision));
  return w->members * (gemm_seconds(cpu, w->flops) + more_bytes / cpu->bandwidth + w->cpu_serial +
                       call_overhead) +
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

static double computing(const gpu_profile *gpu, const work_size *w) {
  const double rate = w->can_be_emulated ? fmax(gpu->rate, gpu->emulated_rate) : gpu->rate;
  return w->gpu_flops / rate + w->gpu_streamed / gpu->memory + w->gpu_waits;
}

double model_gpu(const gpu_profile *gpu, const work_size *w) {
  const double copying = w->link_bytes / gpu->bandwidth;
  return gpu->latency + fmax(copying, computing(gpu, w)) +
         fmin(copying, computing(gpu, w)) * (w->overlaps ? 0.3 : 1);
}

/* Arming and allocating, the upload, and the page faults of rewriting an armed matrix. Those are
 * counted for one matrix in four: most are freed instead, and one that is rewritten soon must wait
 * longer the next time. */
double model_keeping(const gpu_profile *gpu, double bytes) {
  return 2e-3 + bytes / gpu->bandwidth + bytes / faulting_bandwidth / 4;
}

double model_gpu_service(const gpu_profile *gpu, const work_size *w) {
  return fmax(fmax(w->link_bytes / gpu->link, computing(gpu, w)), gpu->latency);
}

gpu_profile model_optimistic_gpu(int threads) {
  return (gpu_profile){.latency = 4e-5,
                       .bandwidth = fmin(7e9 * threads, 45e9),
                       .link = 60e9,
                       .memory = 2.5e12,
                       .rate = 40e12};
}

work_size model_op(const blas_op *o, int cpu_threads) {
  const blas_op one = op_members(*o, 0, 1), sent = plan_device_part(*o);
  const double order = (double)op_k(o);
  work_size w = {.precision = o->precision,
                 .members = (double)o->batch,
                 .flops = op_flops(&one) * (op_is_triangular(o) ? 1.25 : 1),
                 .bytes = op_bytes_read(&one) + op_bytes_written(&one),
                 .cpu_threads = cpu_threads,
                 .gpu_flops = op_flops(o) * 1.15,
                 .link_bytes = op_bytes_read(&sent) + op_bytes_written(o),
                 .overlaps = true,
                 .can_be_emulated = emulation_suits(EMULATION_WHERE_FASTER, o)};
  /* Substitution is one long chain, and a small product on a triangle or a mirror is
   * a short one. */
  if (op_shaped_factor(o))
    w.gpu_waits = order * (o->kind == OP_SOLVE ? substitution_step : 1e-7);
  return w;
}

/* The other triangle of a symmetric matrix takes a second pass. A solve is checked by two more. */
work_size model_level2(const level2_op *o) {
  const double matrix = view_bytes(&o->a, 1), bytes = matrix + level2_vector_bytes(o);
  const bool solves = o->kind == OP_SOLVE,
             is_mirrored = o->a.shape == SHAPE_SYMMETRIC || o->a.shape == SHAPE_HERMITIAN;
  return (work_size){.precision = o->precision,
                     .members = 1,
                     .flops = level2_flops(o),
                     .bytes = bytes,
                     .cpu_threads = 1,
                     .cpu_serial = solves ? matrix / core_bandwidth : 0,
                     .gpu_flops = level2_flops(o),
                     .gpu_streamed = matrix * (solves        ? 3
                                               : is_mirrored ? 2
                                                             : 1),
                     .link_bytes = bytes,
                     .gpu_waits = solves ? 1e-4 + (double)o->a.rows * substitution_step : 0,
                     .is_level2 = true};
}

/* The routines' speeds err towards the CPU, since providers differ far more here than in level 3.
 * A CPU's threads only meet in matrices of some size. A GPU takes the steps of a whole batch
 * together, a thousand members at a time. It moves bytes one way at a time, and an input is also
 * copied aside. */
work_size model_lapack(const lapack_op *op) {
  const lapack_routine *r = op->routine;
  const lapack_work w = r->work(op);
  const double members = (double)op->batch, flops = lapack_flops(op), bytes = lapack_traffic(op);
  const double rounds = fmin(members, LAPACK_BATCH_FROM) + (members - 1) / 1000;
  const double copying = op->is_copied_for_cpu ? bytes / members / transposing_bandwidth : 0;
  return (work_size){
      .precision = op->precision,
      .members = members,
      .flops = flops / members / r->cpu.efficiency,
      .bytes = bytes / members / 2,
      .cpu_threads = 1,
      .cpu_waits = w.steps * r->cpu.step * 1e-6 * (w.steps < 100 ? 1 : members),
      .cpu_serial = w.serial * precision_size(op->precision) / core_bandwidth + copying,
      .gpu_flops = flops / r->gpu.efficiency,
      .gpu_streamed = w.streamed * members * precision_size(op->precision),
      .link_bytes = bytes * 1.5 - (r->only_reads_a ? view_bytes(&op->in.a, op->batch) / 2 : 0),
      .gpu_waits = (w.steps + 100) * r->gpu.step * 1e-6 * rounds *
                   (precision_is_complex(op->precision) ? 1.3 : 1)};
}
