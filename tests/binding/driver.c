/* Follows a script of triples: "open FILE FLAGS", "close FILE -" and "SYMBOL FILE BITS", which
 * calls that function for 2 x 3 with integers of that width, and prints the result. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void *p;
typedef void gemm(p, p, p, p, p, p, p, p, p, p, p, p, p);

static int follow(const char *verb, const char *file, int number) {
  if (!strcmp(verb, "open"))
    return !dlopen(file, number);
  void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle || dlclose(handle))
    return 1;
  if (!strcmp(verb, "close"))
    return dlclose(handle) || dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  uint64_t one = number == 64 ? 1 : 0xbad0000000000001U;
  double alpha = 1, beta = 0, a = 2, b = 3, c = 0;
  ((gemm *)dlsym(handle, verb))("N", "N", &one, &one, &one, &alpha, &a, &one, &b, &one, &beta, &c,
                                &one);
  printf("%g\n", c);
  return 0;
}

int main(int count, char **words) {
  for (int i = 1; i + 2 < count; i += 3)
    if (follow(words[i], words[i + 1], (int)strtol(words[i + 2], NULL, 10))) {
      fprintf(stderr, "%s %s: %s\n", words[i], words[i + 1], dlerror());
      return 1;
    }
  return 0;
}
