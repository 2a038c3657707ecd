#include "gpu/memory/prefault.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static char *page_of(char *address, uintptr_t size) { return address - (uintptr_t)address % size; }

static void populate(job *j, int64_t piece) {
  prefault *p = (prefault *)j;
  /* Pieces are whole huge pages, or two threads would each clear one and throw one away. */
  char *from = page_of(p->begin, HUGE_PAGE) + piece * p->piece, *to = from + p->piece;
  from = from < p->begin ? p->begin : from;
  to = to > p->end ? p->end : to;
  if (!p->cancelled && from < to)
    madvise(from, (size_t)(to - from), MADV_POPULATE_WRITE);
}

void prefault_begin(prefault *p, const blas_op *o) {
  const view *c = &o->c;
  const int64_t matrix = c->rows * c->cols;
  *p = (prefault){};
  if (o->beta != 0 || c->list || c->shape != SHAPE_FULL || c->ld != c->rows ||
      (o->batch > 1 && c->stride != matrix))
    return;
  const int64_t bytes = matrix * o->batch * c->size;
  const uintptr_t page = (uintptr_t)getpagesize();
  unsigned char resident = 1;
  if (bytes < HUGE_PAGE || mincore(page_of(c->data + bytes / 2, page), page, &resident) ||
      resident & 1)
    return;
  p->begin = page_of(c->data, page);
  p->end = c->data + bytes;
  p->piece = round_up(ceil_div(bytes, JOB_MOST_PIECES / 2), HUGE_PAGE);
  pool_post(QUEUE_BACKGROUND, &p->job, populate, ceil_div(bytes, p->piece) + 1);
}

void prefault_end(prefault *p) {
  p->cancelled = true;
  pool_finish(&p->job);
}
