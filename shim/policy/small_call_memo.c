#include "shim/policy/small_call_memo.h"

enum { VERDICTS = 16, USES = 64 };

static uint64_t mixed(uint64_t key, int64_t value) {
  return (key + (uint64_t)value) * 0x9e3779b97f4a7c15U;
}

verdict *verdict_for(const binding *b, const call *c) {
  static _Thread_local verdict verdicts[VERDICTS];
  if (!b->real || call_has(c, ARG_BATCH) || call_has(c, ARG_GROUP_COUNT))
    return NULL;
  uint64_t key = mixed(mixed(mixed(0, b->symbol->signature), (int64_t)b->provider->serial),
                       provider_threads(b->provider));
  for (argument a = ARG_LAYOUT; a <= ARG_K; a++)
    if (call_has(c, a))
      key = mixed(key, a < ARG_M ? call_flag(c, a) : call_integer(c, a));
  verdict *v = &verdicts[(key >> 32) % VERDICTS];
  if (v->key != key)
    *v = (verdict){.key = key};
  return v;
}

bool verdict_use(verdict *v) {
  if (!v || !v->uses)
    return false;
  v->uses--;
  return true;
}

void verdict_renew(verdict *v) { v->uses = USES; }
