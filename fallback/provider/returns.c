#include "fallback/provider/returns.h"
#include "core/host/dyncall.h"

#include <string.h>

/* The first argument serves as a hidden result or as n = 0. Only as a result is it written to. */
static bool returns_by_address(void *dot) {
  const int64_t zero[2] = {};
  int64_t first[2] = {0, -1};
  const uintptr_t other = (uintptr_t)zero;
  dyncall(dot,
          &(dyncall_arguments){.words = {(uintptr_t)first, other, other, other, other, other}});
  return first[1] != -1;
}

static bool returns_double(void *sasum) {
  const int64_t one = 1;
  const float x = 0.5F;
  return ((float (*)(const void *, const void *, const void *))sasum)(&one, &x, &one) != x;
}

return_style returns_probe(const provider *p, const symbol *s, void *function) {
  static const char *const reals[] = {"sasum_", "scabs1_", "scasum_", "scnrm2_",
                                      "sdot_",  "sdsdot_", "snrm2_"};
  const bool is_complex = (*s->name == 'c' || *s->name == 'z') && !strncmp(s->name + 1, "dot", 3);
  void *sample = is_complex ? provider_function(p, "zdotc") : nullptr;
  if (function && sample && returns_by_address(sample))
    return *s->name == 'c' ? RETURN_SINGLE_BY_ADDRESS : RETURN_DOUBLE_BY_ADDRESS;
  for (int i = 0; i < COUNT_OF(reals); i++)
    if (!strcmp(s->name, reals[i]))
      sample = provider_function(p, "sasum");
  return function && sample && !is_complex && returns_double(sample) ? RETURN_WIDENED
                                                                     : RETURN_USUAL;
}

void returns_convert(return_style style, void *function, const uint64_t words[6],
                     scalar registers[2]) {
  if (style == RETURN_WIDENED) {
    registers[0].f32[0] = (float)((double (*)(uint64_t, ...))function)(
        words[0], words[1], words[2], words[3], words[4], words[5]);
    return;
  }
  dyncall(function, &(dyncall_arguments){.words = {(uintptr_t)registers, words[0], words[1],
                                                   words[2], words[3], words[4]}});
  if (style == RETURN_DOUBLE_BY_ADDRESS)
    registers[1].f64[0] = registers[0].f64[1];
  else /* where aarch64 expects the imaginary part. x86-64 reads both from the first register */
    registers[1].f32[0] = registers[0].f32[1];
}
