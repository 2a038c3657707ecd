/* The host's side of matrices that stay on the GPU: which ones keep coming back, and whether one
 * that is kept is still what its copy holds. gpu/memory/resident.h has the device's side. */
#pragma once

#include "core/ops/matrix.h"

/* Any thread may call these. */

typedef struct {
  bool is_kept;   /* whether it is part of a kept matrix. The call may yet find that changed */
  double returns; /* how often it seems to have come back unchanged, less for one that has misled */
  bool is_promised;
} sighting;

/* Notes that a call reads one matrix, and does not write it. */
sighting reuse_sight(const view *v);

/* The program's word that a range will not change. A promise returns false if there are too many,
 * and a withdrawal if none begins there. */
bool reuse_promise(const void *begin, size_t bytes);
bool reuse_withdraw(const void *begin);

/* Why a matrix that came back was last not kept. It may be empty. */
const char *reuse_problem(void);

/* The rest is for the holder of the channel that keeps matrices. */

enum { MOST_KEPT = 448 };
typedef struct known_matrix known_matrix;

/* The kept matrix that a view is part of, or nullptr. With `may_start`, one that was only sighted
 * is watched from now on. */
known_matrix *reuse_find(const view *v, bool may_start);
const view *reuse_view(const known_matrix *k);

/* Whether that part of it is as it was when it was first kept. If not, it is dropped. */
bool reuse_vouch(known_matrix *k, const view *part);

/* Stops keeping it. Unless it has repaid that, it must come back more often the next time. */
void reuse_drop(known_matrix *k);
bool reuse_is_kept(const known_matrix *k);

/* Whether `k` has lain unused for all the time that `newcomer` has been coming back. */
bool reuse_is_outdated(const known_matrix *k, const known_matrix *newcomer);

/* Looks at the next kept matrix in turn, and drops it if it has been freed or released. */
void reuse_sweep(void);
