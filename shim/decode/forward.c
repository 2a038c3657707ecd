#include "shim/decode/forward.h"

__attribute__((no_sanitize("address"))) abi_arguments forward_arguments(const call *c) {
  const volatile uint64_t *words = c->frame->words;
  abi_arguments arguments = {
      .floats = {c->frame->vectors[0].twice[0], c->frame->vectors[1].twice[0]}};
  for (int i = 0; i < c->signature->words; i++)
    arguments.words[i] = words[i + (i >= FRAME_RETURN_ADDRESS)];
  return arguments;
}

void forward_call(const binding *b, const call *c, thread_state *state) {
  const abi_arguments arguments = forward_arguments(c);
  state_restore(*state);
  abi_call(b->real, &arguments);
  *state = state_hold();
}
