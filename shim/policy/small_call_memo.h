/* The calls that were too small when this thread last weighed them. A loop of such calls is passed
 * on undecoded, with no lock and no system call, and is weighed again now and then. */
#pragma once

#include "fallback/provider/binding.h"
#include "shim/decode/call.h"

typedef struct {
  uint64_t key;
  int uses; /* that are left */
} verdict;

/* This thread's verdict on calls with these sizes and flags. NULL for a batch, and for a routine
 * that the provider lacks. */
verdict *verdict_for(const binding *b, const call *c);

/* Whether there is one, and it still stands. */
bool verdict_use(verdict *v);

void verdict_renew(verdict *v);
