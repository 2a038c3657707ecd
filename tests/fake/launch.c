/* Modules and launches. The code that is loaded is checked; what runs is the same source, as C. */
#include "tests/fake/launch.h"
#include "gpu/queue/kernel_interface.h"
#include "tests/fake/fake.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void kernel(kernel_arguments);

/* Not every kernel is built in every precision. */
#define X(NAME, name, module, typed)                                                               \
  __attribute__((weak)) kernel name##0, name##1, name##2, name##3;
KERNELS(X)
#undef X

typedef struct {
  kernel *entry;
  const char *name, *module;
} function;

static const function functions[][4] = {
#define X(NAME, name, module, typed)                                                               \
  {{name##0, #name, #module "_0"},                                                                 \
   {name##1, #name, #module "_1"},                                                                 \
   {name##2, #name, #module "_2"},                                                                 \
   {name##3, #name, #module "_3"}},
    KERNELS(X)
#undef X
};

/* A module's handle is its name, where that stands in its code. */
int fake_module_load(void **module, const void *code) {
  ENTER(OUT_OF_MEMORY);
  const Elf64_Ehdr *header = code;
  const bool is_amd = !memcmp(code, ELFMAG, SELFMAG);
  REQUIRE(is_amd ? header->e_machine == EM_AMDGPU
                 : strstr(code, getenv("FAKE_GPU_CAPABILITY") ? ".target sm_52"
                                                              : ".target sm_90") != nullptr);
  char *mark = memmem(code, is_amd ? header->e_shoff : strlen(code), "module_", strlen("module_"));
  REQUIRE(mark);
  *module = mark + strlen("module_");
  return 0;
}

int fake_module_function(void **found, void *module, const char *name) {
  ENTER(LAUNCH_FAILED);
  *found = nullptr;
  for (int k = 0; k < KERNEL_COUNT; k++)
    for (const function *f = functions[k]; f < functions[k] + 4; f++)
      if (f->entry && !strcmp(f->name, name) && !strncmp(f->module, module, strlen(f->module)))
        *found = (void *)f;
  REQUIRE(*found);
  return 0;
}

typedef struct {
  task task;
  kernel *entry;
  kernel_arguments arguments;
  int blocks, threads;
} launch;

enum { STACK_WORDS = 4096 };

int launch_thread, launch_block;
static const launch *running;
static void *scheduler, *suspended[KERNEL_THREADS];
static int blocks_done[KERNEL_THREADS];

/* swapcontext makes a system call, and there are millions of these. */
void switch_stacks(void **save, void *resume);
__asm__("switch_stacks:\n" SWITCH_STACKS);

void launch_barrier(void) { switch_stacks(&suspended[launch_thread], scheduler); }

static void thread_main(void) {
  for (;;) {
    running->entry(running->arguments);
    blocks_done[launch_thread]++;
    launch_barrier();
  }
}

static void run_launch(task *t) {
  static alignas(16) void *stacks[KERNEL_THREADS][STACK_WORDS + 8];
  running = (const launch *)t;
  for (int thread = 0; thread < running->threads; thread++) {
    void **frame = &stacks[thread][STACK_WORDS - FRAME_WORDS];
    frame[RETURN_WORD] = (void *)thread_main;
    suspended[thread] = (void *)frame;
    blocks_done[thread] = 0;
  }
  /* The order of the threads changes from one barrier to the next, so that a missing one shows. */
  for (int turn = 0; (launch_block = blocks_done[0]) < running->blocks; turn++) {
    for (int i = 0; i < running->threads; i++) {
      launch_thread = turn % 3 ? i : running->threads - 1 - i;
      switch_stacks(&scheduler, suspended[launch_thread]);
    }
    for (int thread = 1; thread < running->threads; thread++)
      REQUIRE(blocks_done[thread] == blocks_done[0]); /* all reach the same barriers */
  }
}

static void translate(kernel_matrix *x, int batch) {
  static const int sizes[] = {4, 8, 8, 16, 4, 8};
  const int size = sizes[(int)x->type];
  const int64_t last =
      (x->rows - 1) * x->row_step + (x->cols - 1) * x->column_step + (batch - 1) * x->stride;
  REQUIRE(x->rows > 0 && x->cols > 0 && (uintptr_t)x->data % (uintptr_t)size == 0);
  x->data = device_bytes(current_device, x->data, (size_t)((last + 1) * size));
}

int fake_launch(void *handle, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                void *queue, void **arguments, void **extra) {
  ENTER(LAUNCH_FAILED);
  const function *f = handle;
  const bool is_level3 = strstr(f->module, "level3") != nullptr;
  REQUIRE(blocks && threads == (is_level3 ? LEVEL3_THREADS : KERNEL_THREADS) &&
          blocks <= UINT32_MAX / threads);
  REQUIRE(blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1 && !shared && !extra);
  launch l = {
      {.run = run_launch}, f->entry, *(kernel_arguments *)*arguments, (int)blocks, (int)threads};
  kernel_arguments *p = &l.arguments;
  REQUIRE(strcmp(f->name, "solve") != 0 || p->m <= SOLVE_ORDER);
  for (int i = 0; i < (is_level3 ? 3 : KERNEL_OPERANDS); i++)
    translate(&p->operands[i], l.blocks / p->blocks);
  stats->builtin_launches++;
  stats->launches[current_device]++;
  enqueue(queue, &l.task, sizeof l);
  return 0;
}
