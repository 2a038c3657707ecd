/* The memory that the report's figures lie in. Each process has a ledger of its own. For a report
 * on the terminal it also adds to its family's: that of the eldest of its forebears that has a
 * BLAS. So a pool's workers count, however they are started and however they end. */
#pragma once

#include "entry_counts.h"
#include "gpu/queue/protocol.h"
#include "shim/policy/decide.h"

enum { SIZE_CLASSES = 5, OTHER_ROUTINES = 512 };
enum { ON_CPU, ON_GPU };

/* Bytes are those referenced on the CPU, and those that crossed the link on the GPU. */
typedef struct {
  int64_t calls[2], nanoseconds[2], bytes[2], reused_bytes, nanoseconds_saved, reasons[REASONS];
} counters;

enum { COUNTER_FIELDS = sizeof(counters) / sizeof(int64_t) };
typedef union {
  counters named;
  int64_t fields[COUNTER_FIELDS];
} counter_words;

/* A routine that OffBLAS does not take. */
typedef struct {
  _Atomic uint64_t key; /* of the name, or 0 */
  char name[32];
  _Atomic int64_t calls, nanoseconds;
} other_routine;

typedef struct {
  _Atomic int64_t began;     /* by the monotonic clock */
  _Atomic int64_t busy;      /* nanoseconds during which some call was running */
  _Atomic int processes;     /* that have made a call */
  _Atomic bool is_described; /* whether some process has begun to write the next */
  char gpu[PROTOCOL_TEXT];
  counter_words routines[ROUTINES][SIZE_CLASSES];
  other_routine others[OTHER_ROUTINES];
} ledger;

extern ledger ledger_own;

/* The family's, or nullptr. */
ledger *ledger_shared(void);

/* Looks for it among the forebears. With `may_found`, this process makes one if there is none. */
void ledger_join(bool may_found);

/* Whether this process made it, and so prints the family's report. */
bool ledger_is_mine(void);
/* Whether another process made it, and is still there to print that. */
bool ledger_is_anothers(void);

/* The one that this process's table shows: the family's if it made that, or else its own. */
const ledger *ledger_reported(void);

/* Whether the parent process has OffBLAS preloaded too. */
bool ledger_parent_is_preloaded(void);
