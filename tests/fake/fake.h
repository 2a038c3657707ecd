/* A strict fake of the vendors' libraries, all in one file that is linked under each of their
 * names. A misuse aborts with a message. These variables steer it:
 *
 *   FAKE_GPU_SEED       the order in which queued work runs
 *   FAKE_GPU_DEVICES    how many there are (1)
 *   FAKE_GPU_GFX        the AMD architecture (gfx90a, the only one that rocBLAS has kernels for)
 *   FAKE_GPU_MEMORY     bytes on each (8 GiB)
 *   FAKE_GPU_START_MS   how long start-up takes
 *   FAKE_GPU_CORE       the one core on which it computes
 *   FAKE_GPU_EXCLUSIVE  puts the devices in exclusive-process mode
 *   FAKE_GPU_INTEGRATED makes their memory the host's
 *   FAKE_GPU_CAPABILITY NVIDIA's compute capability (90)
 *   FAKE_GPU_NO_CODE    makes the solver silently do nothing, as rocSOLVER on a card that it lacks
 *   FAKE_GPU_GEFORCE    makes native products in double slow. Otherwise emulated ones are
 *   FAKE_GPU_STATS      a file that holds `statistics`, for one server after another
 *
 * These are the first values of that file's controls, which a test may change as it goes:
 *
 *   FAKE_GPU_ALLOCATION the largest allocation that succeeds
 *   FAKE_GPU_FAIL       the number of one call that fails, from 1
 *   FAKE_GPU_FAIL_FROM  the same, but the device is lost for good
 *   FAKE_GPU_KILL       the number of a call at which the process is killed
 *   FAKE_GPU_HANG       the same, but it stops
 *   FAKE_GPU_WRONG      the number of one of the vendor's results that is slightly wrong
 *
 * One more control, `delay`, is the microseconds that another job adds to each product. */
#pragma once

#include "tests/fake/arch.h"

#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, BAD_DEVICE = 101, NOT_READY = 600, LAUNCH_FAILED = 719 };
enum { MOST_DEVICES = 8 };

typedef struct task {
  void (*run)(struct task *self); /* nullptr for one that only orders others */
  struct stream *after;           /* it waits until this stream has done `after_count` tasks */
  int64_t after_count;
  struct task *next;
} task;

typedef struct stream {
  int device;
  task *first, *last;
  int64_t queued, done;
  struct stream *next;
} stream;

/* tests/harness.py has the same fields. */
typedef struct {
  int64_t allocation, fail, fail_from, kill, hang, wrong, delay;
  int64_t starts, calls, results, bytes_up, bytes_down, pinned, most_pinned, most_device,
      allocations;
  int64_t builtin_launches, solver_calls, emulated, used[MOST_DEVICES], launches[MOST_DEVICES];
  char violation[256];
} statistics;

extern statistics *stats;
extern thread_local int current_device; /* -1 for none */

int64_t setting(const char *name, int64_t otherwise);

#define REQUIRE(condition) ((condition) ? (void)0 : violation(#condition, __FILE__, __LINE__))
[[noreturn]] void violation(const char *condition, const char *file, int line);

/* Begins an entry: takes the lock until the scope ends, and returns `failure` if it is to fail. */
#define ENTER(failure)                                                                             \
  __attribute__((cleanup(call_end))) const bool fails = call_begin();                              \
  if (fails)                                                                                       \
  return (failure)
bool call_begin(void);
void call_end(const bool *fails);

/* Queues a copy of a task, which may be the first member of a larger struct. */
void enqueue(stream *s, const task *t, size_t bytes);

/* Runs a few ready tasks of any stream, or perhaps none. */
void run_some(void);
void run_until_done(stream *s);
void run_all(void);

/* Where the bytes at a device address really are. The range must lie in one allocation. */
char *device_bytes(int device, const void *address, size_t bytes);

/* The same for a matrix, or a batch of them. */
char *device_matrix(int device, const void *address, int64_t rows, int64_t columns, int64_t ld,
                    int size);

/* Counts a vendor's result, and returns whether it is to be wrong. */
bool is_next_result_wrong(void);
/* Moves an element on a matrix's diagonal by a thousandth of the largest, or in double a millionth.
 */
void spoil(char *matrix, int rows, int columns, int ld, int size, bool is_double);

int fake_init(unsigned flags);
int fake_device_count(int *count);
int fake_device_get(int *device, int ordinal);
int fake_device_name(char *name, int length, int device);
int fake_attribute(int *value, int attribute, int device);
int fake_memory_info(size_t *unused, size_t *total);
int fake_allocate(char **address, size_t bytes);
int fake_release(void *address);
int fake_pin(void *address, size_t bytes, unsigned flags);
int fake_unpin(void *address);
int fake_upload(void *device, const void *host, size_t bytes, void *queue);
int fake_download(void *host, const void *device, size_t bytes, void *queue);
int fake_copy_runs(void *device, size_t device_pitch, void *host, size_t host_pitch, size_t width,
                   size_t height, bool up, void *queue);
int fake_stream_create(void **queue, unsigned flags);
int fake_stream_finish(void *queue);
int fake_stream_wait(void *queue, void *handle, unsigned flags);
int fake_event_create(void **handle, unsigned flags);
int fake_event_record(void *handle, void *queue);
int fake_event_query(void *handle);
int fake_clear(void *device, unsigned char value, size_t bytes, void *queue);
int fake_module_load(void **module, const void *code);
int fake_module_function(void **function, void *module, const char *name);
int fake_launch(void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                void *queue, void **arguments, void **extra);

/* Exports one of the functions above under a vendor's name. A jump passes any arguments on. */
#define EXPORT_AS(name, field)                                                                     \
  __asm__(".globl " #name "\n.type " #name ", @function\n" #name ": " JUMP " fake_" #field);

/* A BLAS handle. */
typedef struct {
  stream *stream;
  bool is_rocm, is_repeatable;
  bool is_exact; /* whether its math mode has been set */
  char *workspace;
  size_t workspace_bytes;
  bool is_asking; /* for the size of a workspace, in place of any work */
  size_t asked;
  bool emulates;
  int control, most_bits, bit_offset, special_values, strategy; /* of emulation */
} blas_handle;

/* Whether the handle emulates doubles, which it must then do without loss. */
bool handle_emulates(const blas_handle *h);
