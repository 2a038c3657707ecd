#include "shim/decision.h"
#include "shim/cpu.h"
#include "shim/options.h"
#include "shim/threads.h"

#include <fenv.h>

decision decision_make(const provider *p, const op *o) {
  if (op_is_trivial(o))
    return (decision){.reason = REASON_TRIVIAL};
  if (options.mode == MODE_CPU)
    return (decision){.reason = REASON_FORCED};
  if (options.mode == MODE_AUTO && op_flops(o) < 40 * (op_bytes_read(o) + op_bytes_written(o)))
    return (decision){.reason = REASON_TOO_SMALL};
  /* Interval arithmetic relies on the BLAS rounding as it is told. */
  if (fegetround() != FE_TONEAREST || !fallback_can_run(p, o))
    return (decision){.reason = GPU_UNSUITED};
  return (decision){.reason = gpu_outlook(), .threads = threads_allowed(p)};
}
