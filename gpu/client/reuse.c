#include "gpu/client/reuse.h"
#include "core/host/guard.h"
#include "core/host/hash.h"
#include "core/host/lock.h"
#include "core/host/resource_limits.h"
#include "core/host/shelter.h"
#include "core/host/write_watch.h"

#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_KNOWN = MOST_KEPT + 64, MOST_PROMISES = 1024 };
enum { FINGERPRINT_SAMPLES = 16, SAMPLES = 1024, SAMPLES_A_USE = 16 };
/* A matrix has repaid its watch once it has been used so many times as often as a new one has to
 * come back. Each time that it has not, it must come back BACK_OFF times as often. */
enum { REPAID_AFTER = 4, BACK_OFF = 8 };
static constexpr double least_bytes = 256 << 10;
/* After so many returns and bytes it is worth a millisecond to find out whether a matrix could be
 * watched at all, so that no server is started in vain. */
static constexpr double inspected_returns = 4;
static constexpr double inspected_bytes = 256e6;

struct known_matrix {
  view matrix; /* as it is stored. It does not change while the matrix is kept */
  _Atomic bool is_kept;
  /* Under the lock: */
  uint64_t fingerprint;
  int64_t returns;
  const char *obstacle;                  /* to watching it, once that has been looked for */
  _Atomic int64_t first_seen, last_seen; /* counted in sightings */
  /* For the channel's holder: */
  double patience;
  int64_t uses;
  uint64_t promise; /* its number, or 0 if the kernel watches the matrix */
  uint64_t *record; /* the samples, then the bytes that lie outside whole pages */
};

typedef struct {
  address_range range;
  _Atomic uint64_t number; /* 0 for a free place */
} promise;

static struct {
  lock lock; /* held only to search and update these tables */
  known_matrix known[MOST_KNOWN];
  promise promises[MOST_PROMISES];
  _Atomic int known_count, promise_count;
  int64_t sightings;
  uint64_t promises_made;
  const char *_Atomic problem;
  _Atomic bool is_distrusted; /* a sample has differed, although nothing should have changed */
} table;

static address_range range_of(const view *v) {
  int64_t first, end, unused;
  view_column(v, 0, &first, &unused);
  view_column(v, v->cols - 1, &unused, &end);
  return (address_range){(uintptr_t)(v->data + first * v->size),
                         (uintptr_t)(v->data + ((v->cols - 1) * v->ld + end) * v->size)};
}

static address_range pages_within(address_range r) {
  const uintptr_t page = (uintptr_t)getpagesize();
  return (address_range){(r.begin + page - 1) & -page, r.end & -page};
}

static address_range pages_around(address_range r) {
  const uintptr_t page = (uintptr_t)getpagesize();
  return (address_range){r.begin & -page, (r.end + page - 1) & -page};
}

static size_t record_bytes(void) { return SAMPLES * sizeof(uint64_t) + 2 * (size_t)getpagesize(); }

static bool stands(uint64_t number) {
  return table.promises[number % MOST_PROMISES].number == number;
}

static uint64_t promise_for(const view *v) {
  for (const promise *p = table.promises; p < table.promises + table.promise_count; p++)
    if (p->number && range_contains(p->range, range_of(v)))
      return p->number;
  return 0;
}

/* The real part only, since the rest of a Hermitian diagonal is not referenced. */
static uint64_t value_of(const view *v, const view *element) {
  uint64_t value = 0;
  memcpy(&value, element->data, v->shape == SHAPE_HERMITIAN ? v->size / 2 : min64(v->size, 8));
  return value;
}

static uint64_t fingerprint_of(const view *v) {
  uint64_t hash = HASH_START;
  for (uint64_t i = 0; i < FINGERPRINT_SAMPLES; i++) {
    const view element = view_sample(v, i);
    hash = hash_word(hash, value_of(v, &element));
  }
  return hash;
}

static bool is_same(const view *a, const view *b) {
  return view_same_storage(a, b) && view_covers(a, b) && view_covers(b, a);
}

typedef struct {
  view matrix;
  bool may_start;
  known_matrix *found;
  sighting sighting;
} search;

static search search_for(const view *v, bool may_start) {
  search s = {*v, may_start, nullptr, {}};
  s.matrix.trans = TRANS_N;
  s.matrix.stride = 0;
  return s;
}

/* Finds the kept matrix that covers the view, or else the view's own entry. */
static void look_up(search *s) {
  for (known_matrix *k = table.known; k < table.known + table.known_count; k++)
    if (k->is_kept && view_covers(&k->matrix, &s->matrix)) {
      s->found = k;
      return;
    } else if (is_same(&k->matrix, &s->matrix))
      s->found = k;
}

static known_matrix *vacancy(void) {
  if (table.known_count < MOST_KNOWN)
    return &table.known[table.known_count++];
  known_matrix *oldest = nullptr;
  for (known_matrix *k = table.known; k < table.known + MOST_KNOWN; k++)
    if (!k->is_kept && (!oldest || k->last_seen < oldest->last_seen))
      oldest = k;
  return oldest;
}

static void inspect(void *argument) {
  known_matrix *k = argument;
  k->obstacle = watch_obstacle(range_of(&k->matrix));
  if (k->obstacle)
    table.problem = k->obstacle;
}

static void sight(void *argument) {
  search *s = argument;
  if (!lock_try(&table.lock))
    return;
  look_up(s);
  known_matrix *k = s->found ? s->found : vacancy();
  if (!k)
    return;
  if (!s->found)
    *k = (known_matrix){.matrix = s->matrix, .patience = 1};
  k->last_seen = ++table.sightings;
  if (k->is_kept) {
    s->sighting.is_kept = true;
    return;
  }
  const uint64_t fingerprint = fingerprint_of(&k->matrix);
  k->returns = fingerprint == k->fingerprint ? k->returns + 1 : 0;
  k->fingerprint = fingerprint;
  if (!k->returns) {
    k->first_seen = k->last_seen;
    k->obstacle = nullptr;
  }
  const bool is_promised = promise_for(&k->matrix) != 0;
  const double bytes = view_bytes(&k->matrix, 1);
  if (!is_promised && k->returns == (int64_t)fmax(inspected_returns, inspected_bytes / bytes))
    shelter_run(inspect, k);
  s->sighting.is_promised = is_promised && k->patience == 1;
  s->sighting.returns = k->obstacle && !is_promised ? 0 : (double)k->returns / k->patience;
}

static void unlock(void *) { lock_release(&table.lock); }

sighting reuse_sight(const view *v) {
  if (v->list || view_bytes(v, 1) < least_bytes || max64(v->rows, v->cols) > 1 << 30 ||
      table.is_distrusted)
    return (sighting){};
  search s = search_for(v, false);
  guard_run(sight, unlock, &s);
  return s.sighting;
}

const view *reuse_view(const known_matrix *k) { return &k->matrix; }
bool reuse_is_kept(const known_matrix *k) { return k->is_kept; }
const char *reuse_problem(void) { return table.problem ? table.problem : ""; }

bool reuse_is_outdated(const known_matrix *k, const known_matrix *newcomer) {
  return k->last_seen < newcomer->first_seen;
}

static bool is_watched(const known_matrix *k) { return k->is_kept && k->record && !k->promise; }

static void free_record(known_matrix *k) {
  uint64_t *record = __atomic_exchange_n(&k->record, nullptr, __ATOMIC_SEQ_CST);
  if (record)
    munmap(record, record_bytes());
}

static void forget(known_matrix *k) {
  free_record(k);
  const bool has_repaid = (double)k->uses > REPAID_AFTER * (double)k->returns / k->patience + 1;
  k->patience = has_repaid ? 1 : k->patience * BACK_OFF;
  k->fingerprint = 0;
  k->is_kept = false;
}

static void forget_overlapping(address_range pages) {
  for (known_matrix *k = table.known; k < table.known + table.known_count; k++)
    if (is_watched(k) && !range_is_empty(range_common(pages, pages_within(range_of(&k->matrix)))))
      forget(k);
}

void reuse_drop(known_matrix *k) {
  if (is_watched(k))
    watch_disarm(pages_within(range_of(&k->matrix)));
  if (k->is_kept)
    forget(k);
  for (k = table.known; k < table.known + table.known_count; k++)
    if (is_watched(k))
      return;
  watch_close();
}

/* The first and the last page are shared with other data, so their bytes are recorded instead. */
static void edges_of(const known_matrix *k, address_range edges[2], char *copies[2]) {
  const address_range all = range_of(&k->matrix), pages = pages_within(all);
  edges[0] = (address_range){all.begin, pages.begin};
  edges[1] = (address_range){pages.end, all.end};
  copies[0] = (char *)(k->record + SAMPLES);
  copies[1] = copies[0] + getpagesize();
}

static void start(void *argument) {
  known_matrix *k = argument;
  const address_range pages = pages_within(range_of(&k->matrix));
  const char *problem = k->promise ? nullptr : watch_arm(pages, forget_overlapping);
  k->record = problem ? nullptr : limits_map((int64_t)record_bytes());
  if (!k->record) {
    table.problem = problem ? problem : "there is no memory";
    reuse_drop(k);
    return;
  }
  for (uint64_t i = 0; i < SAMPLES; i++) {
    const view element = view_sample(&k->matrix, i);
    k->record[i] = value_of(&k->matrix, &element);
  }
  address_range edges[2];
  char *copies[2];
  edges_of(k, edges, copies);
  for (int i = 0; i < 2; i++)
    memcpy(copies[i], (const char *)edges[i].begin, edges[i].end - edges[i].begin);
}

static void find(void *argument) {
  search *s = argument;
  look_up(s);
  known_matrix *k = s->found;
  s->may_start &= k && !k->is_kept;
  if (!s->may_start)
    return;
  k->promise = promise_for(&k->matrix);
  k->uses = 0;
  k->is_kept = true;
}

known_matrix *reuse_find(const view *v, bool may_start) {
  search s = search_for(v, may_start);
  lock_run(&table.lock, find, &s);
  if (s.may_start)
    shelter_run(start, s.found);
  if (s.found && s.found->is_kept && !s.found->record) /* its start was abandoned */
    reuse_drop(s.found);
  return s.found && s.found->is_kept ? s.found : nullptr;
}

static bool has_same_edges(const known_matrix *k, address_range used) {
  address_range edges[2];
  char *copies[2];
  edges_of(k, edges, copies);
  bool are_same = true;
  for (int i = 0; i < 2; i++) {
    const address_range r = range_common(edges[i], used);
    are_same &= range_is_empty(r) || !memcmp(copies[i] + (r.begin - edges[i].begin),
                                             (const char *)r.begin, r.end - r.begin);
  }
  return are_same;
}

static bool has_same_samples(const known_matrix *k, const view *part) {
  for (uint64_t turn = 0; turn < SAMPLES_A_USE; turn++) {
    const uint64_t i = ((uint64_t)k->uses * SAMPLES_A_USE + turn) % SAMPLES;
    const view element = view_sample(&k->matrix, i);
    if (view_covers(part, &element) && value_of(&k->matrix, &element) != k->record[i])
      return false;
  }
  return true;
}

/* Only the part that the call references is looked at, since the rest may have been unmapped. */
bool reuse_vouch(known_matrix *k, const view *part) {
  const address_range used = range_of(part), watched = pages_within(range_of(&k->matrix));
  const bool is_vouched_for =
      k->is_kept && !table.is_distrusted &&
      (k->promise
           ? stands(k->promise)
           : watch_is_clean(range_common(watched, pages_around(used))) && has_same_edges(k, used));
  if (is_vouched_for && has_same_samples(k, part)) {
    k->uses++;
    return true;
  }
  if (is_vouched_for) {
    table.problem = k->promise ? "a matrix changed between offblas_keep and offblas_release"
                               : "a matrix changed, and the kernel did not see it";
    table.is_distrusted = true;
  }
  reuse_drop(k);
  return false;
}

static bool is_alive(const known_matrix *k) {
  if (k->promise)
    return stands(k->promise);
  const uintptr_t last = pages_within(range_of(&k->matrix)).end;
  const address_range page = {last - (uintptr_t)getpagesize(), last};
  return !msync((void *)page.begin, 1, MS_ASYNC) && watch_is_clean(page);
}

void reuse_sweep(void) {
  static int turn;
  for (int tries = table.known_count; tries > 0; tries--) {
    known_matrix *k = &table.known[turn = (turn + 1) % table.known_count];
    if (!k->is_kept)
      continue;
    if (table.is_distrusted || !is_alive(k))
      reuse_drop(k);
    return;
  }
}

typedef struct {
  address_range range; /* which is empty for a withdrawal */
  bool is_done;
} promise_change;

/* A promise's number also gives its place. */
static void change_promise(void *argument) {
  promise_change *c = argument;
  const bool is_new = !range_is_empty(c->range);
  for (int place = 0; place < MOST_PROMISES && !c->is_done; place++) {
    promise *p = &table.promises[place];
    c->is_done = is_new ? !p->number : p->number && p->range.begin == c->range.begin;
    if (!c->is_done)
      continue;
    p->range = c->range;
    p->number = is_new ? ++table.promises_made * MOST_PROMISES + (uint64_t)place : 0;
    table.promise_count = (int)max64(table.promise_count, place + 1);
  }
}

bool reuse_promise(const void *begin, size_t bytes) {
  promise_change c = {{(uintptr_t)begin, (uintptr_t)begin + (bytes ? bytes : 1)}, false};
  if (!range_is_empty(c.range))
    lock_run(&table.lock, change_promise, &c);
  return c.is_done;
}

bool reuse_withdraw(const void *begin) {
  promise_change c = {{(uintptr_t)begin, 0}, false};
  lock_run(&table.lock, change_promise, &c);
  return c.is_done;
}

/* A child has neither the copies nor the watches. Promises hold for it too. */
static void in_child(void) {
  lock_after_fork(&table.lock);
  for (known_matrix *k = table.known; k < table.known + table.known_count; k++)
    free_record(k);
  table.known_count = 0;
  watch_close();
}

[[gnu::constructor]] static void watch_forks(void) { pthread_atfork(nullptr, nullptr, in_child); }
