#include "shim/policy/input_memory.h"
#include "core/host/arch.h"
#include "core/host/hash.h"

enum { SAMPLES = 128, REMEMBERED = 1 << 18, PROBES = 16, SIDE_BITS = 3 };

/* Fingerprints, with the side in their low bits. Only the pages that are used take memory. */
static _Atomic uint32_t table[REMEMBERED];

static uint32_t shortened(uint64_t hash) {
  return (uint32_t)(hash >> 32 | 1U << 31) & ~(uint32_t)SIDE_BITS;
}

fingerprint input_fingerprint(const lapack_op *op) {
  const view *a = &op->in.a;
  const bool wants_vectors = !view_is_empty(&op->out.u) || !view_is_empty(&op->out.vt);
  if (!op->routine->has_free_order && !(op->routine->has_free_signs && wants_vectors))
    return (fingerprint){};
  uint64_t hash =
      hash_word(hash_word((uintptr_t)op->routine, (uint64_t)a->rows), (uint64_t)a->cols);
  for (uint64_t i = 0; i < SAMPLES; i++) {
    const view member = view_from(*a, (int64_t)i * op->batch / SAMPLES);
    uint64_t real_part = 0; /* the imaginary part of a Hermitian diagonal is not referenced */
    memcpy(&real_part, view_sample(&member, i).data, precision_is_double(op->precision) ? 8 : 4);
    hash = hash_word(hash, real_part);
  }
  return (fingerprint){shortened(hash), 0};
}

/* The words are mixed independently of each other, so that the loop runs at the speed of memory. */
ARCH_VECTORISED static uint64_t hash_run(const uint32_t *words, int64_t count) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < count; i++) {
    const uint32_t key = (uint32_t)i * 0x9e3779b9U;
    sum += (uint64_t)(words[i] ^ key) * ((key >> 7) | 1U << 31 | 1);
  }
  return sum;
}

void input_complete_fingerprint(fingerprint *f, const lapack_op *op) {
  const view *a = &op->in.a;
  if (!f->sample || f->whole)
    return;
  uint64_t hash = f->sample;
  for (int64_t member = 0; member < op->batch; member++)
    for (int64_t column = 0, first, end; column < a->cols; column++) {
      view_column(a, column, &first, &end);
      const char *run = view_matrix(a, member) + (first + column * a->ld) * a->size;
      hash = hash_word(hash, hash_run((const uint32_t *)run, (end - first) * a->size / 4));
    }
  f->whole = shortened(hash);
}

/* A hash's place, or else a vacant one, or else the last that was tried. */
static _Atomic uint32_t *place_of(uint32_t hash) {
  _Atomic uint32_t *place = nullptr;
  for (uint32_t probe = 0; probe < PROBES; probe++) {
    place = &table[((hash >> 2) + probe) % REMEMBERED];
    if (!*place || (*place & ~(uint32_t)SIDE_BITS) == hash)
      break;
  }
  return place;
}

static remembered_side side_of(uint32_t hash) {
  const uint32_t found = hash ? *place_of(hash) : 0;
  return (found & ~(uint32_t)SIDE_BITS) == hash ? found & SIDE_BITS : SIDE_UNKNOWN;
}

remembered_side input_recall(fingerprint *f, const lapack_op *op) {
  const remembered_side side = side_of(f->sample);
  if (side != SIDE_EITHER)
    return side;
  input_complete_fingerprint(f, op);
  return side_of(f->whole);
}

void input_remember(fingerprint f, remembered_side side) {
  if (f.whole)
    *place_of(f.whole) = f.whole | side;
  if (f.sample)
    *place_of(f.sample) = f.sample | (f.whole ? SIDE_EITHER : side);
}
