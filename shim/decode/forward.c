#include "shim/decode/forward.h"

__attribute__((no_sanitize("address"))) dyncall_arguments forward_arguments(const call *c) {
  const volatile uint64_t *words = c->frame->words;
  dyncall_arguments arguments = {
      .floats = {c->frame->vectors[0].f64[0], c->frame->vectors[1].f64[0]}};
  for (int i = 0; i < c->signature->words; i++)
    arguments.words[i] = words[i + (i >= FRAME_RETURN_ADDRESS)];
  return arguments;
}

void forward_call(const binding *b, const call *c, thread_state *state) {
  const dyncall_arguments arguments = forward_arguments(c);
  state_restore(*state);
  dyncall(b->real, &arguments);
  *state = state_hold();
}
