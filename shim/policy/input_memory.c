#include "shim/policy/input_memory.h"
#include "core/host/hash.h"

enum { SAMPLES = 128, REMEMBERED = 1 << 18, PROBES = 16, SIDE_BITS = 3 };

/* Fingerprints, with the side in their low bits. Only the pages that are used take memory. */
static _Atomic uint32_t table[REMEMBERED];

uint32_t input_fingerprint(const lapack_op *op) {
  const view *a = &op->in.a;
  const bool wants_vectors = !view_is_empty(&op->out.u) || !view_is_empty(&op->out.vt);
  if (!op->routine->has_free_order && !(op->routine->has_free_signs && wants_vectors))
    return 0;
  uint64_t hash =
      hash_word(hash_word((uintptr_t)op->routine, (uint64_t)a->rows), (uint64_t)a->cols);
  for (uint64_t i = 0, place = 0; i < SAMPLES; i++) {
    int64_t first, end;
    place = hash_word(place, i + 1);
    const int64_t column = (int64_t)(place >> 32) % a->cols,
                  member = (int64_t)(place >> 16) % op->batch;
    view_column(a, column, &first, &end);
    const int64_t row =
        i % 4 || column >= a->rows ? first + (int64_t)(uint32_t)place % (end - first) : column;
    uint64_t real_part = 0; /* the imaginary part of a Hermitian diagonal is not referenced */
    memcpy(&real_part, view_matrix(a, member) + (row + column * a->ld) * a->size,
           precision_is_double(op->precision) ? 8 : 4);
    hash = hash_word(hash, real_part);
  }
  return (uint32_t)(hash >> 32 | 1U << 31) & ~(uint32_t)SIDE_BITS;
}

/* The fingerprint's place, or else a vacant one, or else the last that was tried. */
static _Atomic uint32_t *place_of(uint32_t fingerprint) {
  _Atomic uint32_t *place = NULL;
  for (uint32_t probe = 0; probe < PROBES; probe++) {
    place = &table[((fingerprint >> 2) + probe) % REMEMBERED];
    if (!*place || (*place & ~(uint32_t)SIDE_BITS) == fingerprint)
      break;
  }
  return place;
}

remembered_side input_recall(uint32_t fingerprint) {
  const uint32_t found = fingerprint ? *place_of(fingerprint) : 0;
  return (found & ~(uint32_t)SIDE_BITS) == fingerprint ? found & SIDE_BITS : SIDE_UNKNOWN;
}

void input_remember(uint32_t fingerprint, remembered_side side) {
  if (fingerprint)
    *place_of(fingerprint) = fingerprint | side;
}
