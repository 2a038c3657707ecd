/* Corrects the model by what calls really took, but only while there is competition: other calls on
 * the device, or another job. A lone program on an idle GPU never comes here, and stays repeatable.
 */
#pragma once

#include "gpu/client/call.h"
#include "shim/policy/decide.h"

/* Actual over modelled time on each side, for calls like this one; zeros if there is no
 * competition. */
estimate competition_slowdown(const work_size *w);

/* Notes what a call took that the GPU would have won on an idle machine. `call` is nullptr if it
 * ran on the CPU. */
void competition_observe(const work_size *w, const decision *d, const gpu_call *call,
                         double seconds);
