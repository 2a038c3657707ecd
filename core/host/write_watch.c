#include "core/host/write_watch.h"
#include "core/host/descriptors.h"
#include "core/host/unseen_writers.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.7's linux/userfaultfd.h and linux/fs.h, which older systems lack. */
enum { FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };
enum { PAGE_WRITTEN = 1 << 1, PAGE_PRESENT = 1 << 3 };
enum { SCAN_ARMS = 1 << 0, SCAN_NEEDS_REGISTRATION = 1 << 1 };
typedef struct {
  uint64_t begin, end, categories;
} page_run;
typedef struct {
  uint64_t size, flags, begin, end, walk_end, runs, most_runs, most_pages;
  uint64_t inverted, all_of, any_of, returned;
} scan_request;
#define SCAN_PAGEMAP _IOWR('f', 16, scan_request)

/* The program may close a descriptor and reuse its number. */
typedef struct {
  int number;
  dev_t device;
  ino_t inode; /* 0 if it is not open */
} descriptor;

static descriptor faults, pagemap;
static const char not_private[] = "it is not all in private anonymous memory";

static descriptor adopt(int number) {
  struct stat file;
  return number < 0 || fstat(number, &file) ? (descriptor){.number = -1}
                                            : (descriptor){number, file.st_dev, file.st_ino};
}

static bool is_ours(const descriptor *d) {
  const descriptor now = adopt(d->inode ? d->number : -1);
  return now.inode && now.inode == d->inode && now.device == d->device;
}

static void drop(descriptor *d) {
  if (is_ours(d))
    close(d->number);
  d->inode = 0;
}

void watch_close(void) {
  drop(&faults);
  drop(&pagemap);
}

/* A filter may kill the process for a call that it does not allow, so none is tried under one. */
static const char *open_descriptors(descriptor *for_faults, descriptor *for_pagemap) {
  if (prctl(PR_GET_SECCOMP))
    return "system calls are filtered, as in most containers";
  struct uffdio_api api = {.api = UFFD_API, .features = FEATURE_WP_UNPOPULATED | FEATURE_WP_ASYNC};
  *for_faults = adopt(
      descriptor_above_streams((int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY)));
  if (!for_faults->inode)
    return "the kernel refuses userfaultfd";
  if (ioctl(for_faults->number, UFFDIO_API, &api))
    return "the kernel cannot watch for writes, as Linux 6.7 and later can";
  *for_pagemap = adopt(descriptor_above_streams(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)));
  return for_pagemap->inode ? nullptr : "/proc/self/pagemap cannot be read";
}

const char *watch_obstacle(address_range r) {
  descriptor trial[2] = {};
  const char *obstacle = open_descriptors(&trial[0], &trial[1]);
  drop(&trial[0]);
  drop(&trial[1]);
  return obstacle                                    ? obstacle
         : each_private_mapping(r, nullptr, nullptr) ? unseen_writer()
                                                     : not_private;
}

/* Finds the first run of pages that are written or absent: MADV_DONTNEED changes a page without
 * writing it. Returns how many it found, or -1. */
static int scan(address_range pages, uint64_t flags, page_run *run) {
  scan_request request = {.size = sizeof request,
                          .flags = flags | SCAN_NEEDS_REGISTRATION,
                          .begin = pages.begin,
                          .end = pages.end,
                          .runs = (uintptr_t)run,
                          .most_runs = 1,
                          .most_pages = !(flags & SCAN_ARMS),
                          .inverted = PAGE_PRESENT,
                          .any_of = PAGE_WRITTEN | PAGE_PRESENT,
                          .returned = PAGE_WRITTEN};
  const int found = ioctl(pagemap.number, SCAN_PAGEMAP, &request);
  return !found && request.walk_end != pages.end ? -1 : found;
}

bool watch_is_clean(address_range pages) {
  return range_is_empty(pages) || (is_ours(&pagemap) && !scan(pages, 0, &(page_run){}));
}

/* Mappings are registered whole. Registering a part would split one, and the program's own mremap
 * of it would then fail. One that has been moved may still carry the marks of an earlier watch. */
static bool register_mapping(address_range mapping, void *on_written) {
  const address_range first_page = {mapping.begin, mapping.begin + (uintptr_t)getpagesize()};
  if (scan(first_page, 0, &(page_run){}) < 0)
    (*(void (**)(address_range))on_written)(mapping);
  struct uffdio_register request = {.range = {mapping.begin, mapping.end - mapping.begin},
                                    .mode = UFFDIO_REGISTER_MODE_WP};
  return !ioctl(faults.number, UFFDIO_REGISTER, &request);
}

/* Memory that was pinned before it was armed can be written unseen. Pinning it afterwards counts as
 * a write. So the process is searched for such writers last. */
const char *watch_arm(address_range pages, void (*on_written)(address_range)) {
  if (!is_ours(&faults) || !is_ours(&pagemap)) {
    on_written((address_range){0, UINTPTR_MAX});
    watch_close();
    const char *obstacle = open_descriptors(&faults, &pagemap);
    if (obstacle)
      return obstacle;
  }
  if (!each_private_mapping(pages, register_mapping, (void *)&on_written) ||
      madvise((void *)pages.begin, pages.end - pages.begin, MADV_POPULATE_READ))
    return not_private;
  page_run run = {};
  int found = 1;
  for (address_range rest = pages; found > 0 && !range_is_empty(rest); rest.begin = run.end) {
    found = scan(rest, SCAN_ARMS, &run);
    if (found)
      on_written(found < 0 ? rest : (address_range){run.begin, run.end});
  }
  const char *obstacle = found < 0 ? "the kernel refused to watch a matrix" : unseen_writer();
  if (obstacle)
    watch_disarm(pages);
  return obstacle;
}

void watch_disarm(address_range pages) {
  if (is_ours(&faults))
    ioctl(faults.number, UFFDIO_WRITEPROTECT,
          &(struct uffdio_writeprotect){.range = {pages.begin, pages.end - pages.begin}});
}
