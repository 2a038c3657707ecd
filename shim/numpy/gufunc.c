#include "shim/numpy/gufunc.h"

#include <string.h>

enum { MOST_NAMES = 4 };
static const char letters[] = "abcdefghijklmnopqrstuvwxyz";

element_type gufunc_type(const gufunc *g, int operand, precision p) {
  const char letter = g->types[operand];
  return letter == 'I' ? TYPE_INT32 : letter == 'R' ? precision_real_type(p) : precision_type(p);
}

/* One dimension of an operand, and the bytes along it. */
typedef struct {
  int64_t length, step;
} axis;

/* The step of an axis of length 1 means nothing. */
static bool is_column_major(axis down, axis across, int64_t size) {
  return (down.length == 1 || down.step == size) &&
         (across.length == 1 || (across.step % size == 0 && across.step / size >= down.length));
}

static bool read_view(view *v, char *data, element_type type, axis stacked, axis down,
                      axis across) {
  const int64_t size = type_size(type);
  const bool is_turned = !is_column_major(down, across, size);
  const axis fast = is_turned ? across : down, slow = is_turned ? down : across;
  *v = view_of(data, fast.length, slow.length, slow.length == 1 ? fast.length : slow.step / size,
               type);
  v->trans = is_turned ? TRANS_T : TRANS_N;
  v->stride = stacked.length == 1 ? v->ld * v->cols : stacked.step / size;
  return !view_is_empty(v) && is_column_major(fast, slow, size) && v->stride >= 0 &&
         (stacked.length == 1 || stacked.step % size == 0);
}

/* Names are told apart by their first and last letters, as n is from nrhs. */
static int index_of(int names[MOST_NAMES], const char *name, size_t length) {
  const int key = name[0] << 8 | name[length - 1];
  int index = 0;
  while (names[index] && names[index] != key)
    index++;
  names[index] = key;
  return index;
}

int gufunc_sizes(const gufunc *g) {
  int names[MOST_NAMES] = {}, sizes = 0;
  for (const char *text = g->signature; (text = strpbrk(text, letters));) {
    const size_t length = strspn(text, letters);
    sizes = (int)max64(sizes, *text == 'p' ? 0 : 1 + index_of(names, text, length));
    text += length;
  }
  return sizes;
}

bool gufunc_read(stack *s, const gufunc *g, char **operands, const intptr_t *dimensions,
                 const intptr_t *steps) {
  const int count = (int)strlen(g->types);
  const intptr_t *core_steps = steps + count;
  const char *text = g->signature, *outputs = strchr(text, '>');
  int names[MOST_NAMES] = {};
  bool is_readable = (s->count = dimensions[0]) > 0;
  for (int i = 0; i < count; i++) {
    axis axes[2] = {{1, 0}, {1, 0}};
    text = strchr(text, '(');
    for (axis *a = axes; *(text += strspn(text, "(,? ")) != ')'; a++) {
      const size_t length = strspn(text, letters);
      a->length = *text == 'p' ? min64(dimensions[1], dimensions[2])
                               : dimensions[1 + index_of(names, text, length)];
      a->step = *core_steps++;
      text += length;
    }
    view *v = &s->operands[i];
    is_readable &= read_view(v, operands[i], gufunc_type(g, i, s->precision),
                             (axis){s->count, steps[i]}, axes[0], axes[1]) &&
                   (text < outputs || v->stride);
  }
  return is_readable;
}
