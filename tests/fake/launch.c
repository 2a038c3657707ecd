/* Modules and launches. The code that is loaded is checked; what runs is the same source, as C. */
#include "tests/fake/launch.h"
#include "gpu/kernels/arguments.h"
#include "tests/fake/fake.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void kernel(kernel_arguments);
kernel product0, product1, product2, product3, solve0, solve1, solve2, solve3;

typedef struct {
  kernel *entry;
  int size;
  bool solves;
} function;

static function functions[4][2] = {{{product0, 4, false}, {solve0, 4, true}},
                                   {{product1, 8, false}, {solve1, 8, true}},
                                   {{product2, 8, false}, {solve2, 8, true}},
                                   {{product3, 16, false}, {solve3, 16, true}}};

int fake_module_load(void **module, const void *code) {
  ENTER(OUT_OF_MEMORY);
  const Elf64_Ehdr *header = code;
  const bool is_amd = !memcmp(code, ELFMAG, SELFMAG);
  REQUIRE(is_amd ? header->e_machine == EM_AMDGPU : strstr(code, ".target sm_90") != NULL);
  const char *mark = memmem(code, is_amd ? header->e_shoff : strlen(code), "precision_", 10);
  REQUIRE(mark && mark[10] >= '0' && mark[10] <= '3');
  *module = functions[mark[10] - '0'];
  return 0;
}

int fake_module_function(void **found, void *module, const char *name) {
  ENTER(LAUNCH_FAILED);
  REQUIRE(!strcmp(name, "product") || !strcmp(name, "solve"));
  *found = (function *)module + !strcmp(name, "solve");
  return 0;
}

typedef struct {
  task task;
  kernel *entry;
  kernel_arguments arguments;
  int blocks;
} launch;

enum { STACK_WORDS = 4096, SAVED_REGISTERS = 6 };

int launch_thread, launch_block;
static const launch *running;
static void *scheduler, *suspended[KERNEL_THREADS];
static int blocks_done[KERNEL_THREADS];

/* swapcontext makes a system call, and there are millions of these. */
void switch_stacks(void **save, void *resume);
__asm__("switch_stacks:\n"
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");

void launch_barrier(void) { switch_stacks(&suspended[launch_thread], scheduler); }

static void thread_main(void) {
  for (;;) {
    running->entry(running->arguments);
    blocks_done[launch_thread]++;
    launch_barrier();
  }
}

static void run_launch(task *t) {
  static _Alignas(16) void *stacks[KERNEL_THREADS][STACK_WORDS + 8];
  running = (const launch *)t;
  for (int thread = 0; thread < KERNEL_THREADS; thread++) {
    stacks[thread][STACK_WORDS - 2] = (void *)thread_main;
    suspended[thread] = (void *)&stacks[thread][STACK_WORDS - 2 - SAVED_REGISTERS];
    blocks_done[thread] = 0;
  }
  /* The order of the threads changes from one barrier to the next, so that a missing one shows. */
  for (int turn = 0; (launch_block = blocks_done[0]) < running->blocks; turn++) {
    for (int i = 0; i < KERNEL_THREADS; i++) {
      launch_thread = turn % 3 ? i : KERNEL_THREADS - 1 - i;
      switch_stacks(&scheduler, suspended[launch_thread]);
    }
    for (int thread = 1; thread < KERNEL_THREADS; thread++)
      REQUIRE(blocks_done[thread] == blocks_done[0]); /* all reach the same barriers */
  }
}

static void translate(kernel_matrix *x, int rows, int columns, int batch, int size) {
  const int64_t last =
      (rows - 1) * x->row_step + (columns - 1) * x->column_step + (batch - 1) * x->stride;
  REQUIRE(rows > 0 && columns > 0 && (uintptr_t)x->data % (uintptr_t)size == 0);
  x->data = device_bytes(current_device, x->data, (size_t)((last + 1) * size));
}

int fake_launch(void *handle, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                void *queue, void **arguments, void **extra) {
  ENTER(LAUNCH_FAILED);
  const function *f = handle;
  REQUIRE(blocks && blocks <= INT32_MAX / KERNEL_THREADS && threads == KERNEL_THREADS && !shared &&
          !extra);
  REQUIRE(blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1);
  launch l = {{.run = run_launch}, f->entry, *(kernel_arguments *)*arguments, (int)blocks};
  kernel_arguments *p = &l.arguments;
  REQUIRE(!f->solves || p->m <= SOLVE_ORDER);
  translate(&p->a, p->m, p->k, p->batch, f->size);
  if (!f->solves)
    translate(&p->b, p->n, p->k, p->batch, f->size);
  translate(&p->c, p->m, p->n, p->batch, f->size);
  stats.builtin_launches++;
  stats.launches[current_device]++;
  enqueue(queue, &l.task, sizeof l);
  return 0;
}
