#include "gpu/server/validate.h"
#include "gpu/backend/builtin_kernels.h"
#include "gpu/queue/protocol.h"

/* Kernels index with int, and add a little to a dimension. */
enum { LONGEST_SIDE = 1 << 30, LARGEST_BATCH = 1 << 26 };

static bool within(int64_t x, int64_t least, int64_t most) { return least <= x && x <= most; }

static bool translate(char **address, __int128 bytes, const address_space *space) {
  const unsigned index = (unsigned)buffer_of(*address);
  const int64_t offset = (int64_t)((uintptr_t)*address & ((1ULL << BUFFER_OFFSET_BITS) - 1));
  if (index >= CHANNEL_BUFFERS || offset + bytes > space->buffers[index].bytes)
    return false;
  *address = space->buffers[index].base + offset;
  return true;
}

static bool translate_view(view *v, element_type type, int64_t batch, const address_space *space) {
  if (type >= TYPES || v->list || v->size != type_size(type) || (uintptr_t)v->data % v->size ||
      !within(v->rows, 1, LONGEST_SIDE) || !within(v->cols, 1, LONGEST_SIDE) ||
      !within(v->ld, v->rows, INT32_MAX) || v->stride < 0 || !within(batch, 1, LARGEST_BATCH) ||
      v->trans > TRANS_C || v->shape > SHAPE_TRIANGULAR || v->upper > 1 || v->unit > 1)
    return false;
  const __int128 elements =
      (__int128)v->stride * (batch - 1) + (__int128)(v->cols - 1) * v->ld + v->rows;
  return translate(&v->data, elements * v->size, space);
}

static bool translate_copy(copy_command *c, const address_space *space) {
  if (c->width < 1 || c->height < 1 || c->staged < 0 || c->is_upload > 1 ||
      (c->height > 1 && !within(c->pitch, c->width, INT32_MAX)))
    return false;
  const __int128 bytes = (__int128)c->pitch * (c->height - 1) + c->width;
  return c->staged + bytes <= space->staging.bytes && translate(&c->device, bytes, space);
}

static bool translate_blas(blas_op *o, const address_space *space) {
  const element_type type = precision_type(o->precision);
  if (o->precision >= PRECISIONS || (o->kind != OP_PRODUCT && o->kind != OP_SOLVE) ||
      !translate_view(&o->a, type, o->batch, space) ||
      !translate_view(&o->b, type, o->batch, space) ||
      !translate_view(&o->c, type, o->batch, space))
    return false;
  const view *shaped = op_shaped_factor(o), *full = op_full_factor(o);
  if (o->c.trans || (o->batch > 1 && !o->c.stride) || view_height(&o->a) != op_m(o) ||
      view_height(&o->b) != op_k(o) || view_width(&o->b) != op_n(o))
    return false;
  if (!shaped)
    return o->kind == OP_PRODUCT;
  return shaped->rows == shaped->cols && full->shape == SHAPE_FULL && !full->trans &&
         (shaped->shape != SHAPE_HERMITIAN || precision_is_complex(o->precision)) &&
         (o->kind == OP_PRODUCT ||
          (shaped->shape == SHAPE_TRIANGULAR && view_same_storage(full, &o->c)));
}

static bool translate_kernel(kernel_command *k, const address_space *space) {
  if (k->kernel >= KERNEL_COUNT || k->kernel == KERNEL_PRODUCT || k->kernel == KERNEL_SOLVE ||
      k->precision >= PRECISIONS || k->blocks < 1 || !within(k->m, 0, LONGEST_SIDE) ||
      !within(k->lanes, 1, KERNEL_THREADS) || k->lanes != floor_power_of_two(k->lanes))
    return false;
  const int typed = builtin_typed_operands(k->kernel);
  for (int i = 0; i < KERNEL_OPERANDS; i++) {
    view *v = &k->operands[i];
    if ((i < typed && v->type != k->precision) ||
        ((!i || i < typed || !view_is_empty(v)) && !translate_view(v, v->type, k->batch, space)))
      return false;
  }
  return true;
}

static bool translate_factor(factor_command *f, const address_space *space) {
  if (f->routine >= FACTORISATIONS || f->precision >= PRECISIONS)
    return false;
  if (!f->batch)
    return true;
  const element_type type = precision_type(f->precision);
  const bool is_geev = f->routine == FACTOR_GEEV;
  if (!translate_view(&f->a, type, f->batch, space) || f->a.ld * f->a.cols > INT32_MAX ||
      !translate_view(&f->integers, f->integers.type, f->batch, space) ||
      ((f->routine == FACTOR_POTRF || is_geev) && f->a.rows != f->a.cols))
    return false;
  if (is_geev && !view_is_empty(&f->vectors) &&
      (!translate_view(&f->vectors, type, f->batch, space) || f->vectors.rows != f->a.rows ||
       f->vectors.cols != f->a.cols))
    return false;
  const int64_t scalars =
      min64(f->a.rows, f->a.cols) * (is_geev && !precision_is_complex(f->precision) ? 2 : 1);
  return (f->routine != FACTOR_GEQRF && !is_geev) ||
         (translate_view(&f->tau, type, f->batch, space) && f->tau.rows >= scalars);
}

bool command_translate(command *c, const address_space *space) {
  const bool computes = c->stream < COMPUTE_STREAMS;
  if (c->stream >= STREAMS)
    return false;
  switch (c->kind) {
  case COMMAND_ALLOCATE:
    return within(c->memory.buffer, 0, CHANNEL_BUFFERS - 1) &&
           !space->buffers[c->memory.buffer].base &&
           within(c->memory.bytes, 1, (1LL << BUFFER_OFFSET_BITS) - 1);
  case COMMAND_FREE:
    return within(c->memory.buffer, 0, CHANNEL_BUFFERS - 1);
  case COMMAND_PIN:
    return within(c->pin.least, 1, c->pin.most) && c->pin.most <= CHANNEL_MOST_PINNED;
  case COMMAND_COPY:
    return translate_copy(&c->copy, space);
  case COMMAND_AWAIT:
    return within(c->await.stream, 0, STREAMS - 1);
  case COMMAND_BLAS:
    return computes && translate_blas(&c->blas, space);
  case COMMAND_KERNEL:
    return computes && translate_kernel(&c->kernel, space);
  case COMMAND_FACTOR:
    return translate_factor(&c->factor, space);
  case COMMAND_EMULATE:
    return c->emulation <= EMULATION_ALWAYS;
  default:
    return c->kind < COMMANDS;
  }
}
