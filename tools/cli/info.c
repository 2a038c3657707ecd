/* offblas info and offblas calibrate */
#include "tools/cli/command.h"
#include "tools/cli/inspect_program.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *remedy_for(const char *problem) {
  static const char *const remedies[][2] = {
      {"libcuda.so.1 was not",
       "for an NVIDIA card, install its driver; in a container, pass the GPU in"},
      {"libamdhip64.so.7 was not",
       "for an AMD card, install the HIP runtime of ROCm 6 or 7, or set ROCM_PATH"},
      {"libcublas",
       "the built-in kernels serve without it; for more speed, pip install 'offblas[cuda]'"},
      {"libcusolver", "LAPACK stays on the CPU without it; pip install 'offblas[cuda]', or install "
                      "the CUDA toolkit"},
      {"librocblas", "the built-in kernels serve without it; for more speed, install rocBLAS"},
      {"librocsolver", "LAPACK stays on the CPU without it; install rocSOLVER"},
      {"sees no device", "check CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES, and that you may open "
                         "/dev/nvidia0 or /dev/kfd"},
      {"OFFBLAS_DEVICES", "number the devices from 0, or unset it"},
      {"BLAS has no kernels",
       "the built-in kernels serve instead; a newer rocBLAS may know this card"},
      {"build has no kernels",
       "rebuild with clang 22, and with this card in OFFBLAS_AMD_TARGETS if it is AMD's"},
      {"exclusive-process", "a server would lock other programs out of it; to use it even so, name "
                            "it in OFFBLAS_DEVICES"},
      {"server could not be",
       "raise the limit on processes and open files, and allow Unix sockets"},
      {"another user", "set XDG_RUNTIME_DIR to a folder of your own"},
      {"the server ended", "run offblas serve in another terminal to see why"},
      {"could not be opened",
       "see whether another process has the GPU to itself, or has filled its memory"},
  };
  for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++)
    if (strstr(problem, remedies[i][0]))
      return remedies[i][1];
  return "update the driver and its libraries, and see that nvidia-smi or rocminfo works";
}

void command_describe(void *library) {
  char text[1 << 16], *rest = text;
  ((size_t (*)(char *, size_t))dlsym(library, "offblas_describe"))(text, sizeof text);
  printf("OffBLAS %s: %s\n", OFFBLAS_VERSION, command_library());
  for (char *line; (line = strsep(&rest, "\n")) && *line;) {
    char *problems = strstr(line, "Problem:") == line ? strchr(line, ':') + 1 : nullptr;
    if (!problems)
      puts(line);
    for (const char *problem; (problem = strsep(&problems, ";"));)
      printf("Problem:%s\n  Remedy: %s\n", problem, remedy_for(problem));
    if (!strcmp(line, "CPU BLAS: none"))
      puts("  Remedy: for programs that bring none, install OpenBLAS or set OFFBLAS_CPU_BLAS");
  }
  fflush(stdout);
}

int command_info(int count, char **arguments) {
  command_refuse_options(
      count, arguments, 1,
      "Usage: offblas info [PROGRAM]\n"
      "Says what was found and what is missing, the sizes from which the GPU wins, and\n"
      "whether a program's BLAS can be reached.\n");
  const char *finding = count ? program_inspect(*arguments) : nullptr;
  command_describe(command_open_library());
  if (finding)
    printf("%s: %s\n", *arguments, finding);
  return EXIT_SUCCESS;
}

int command_calibrate(int count, char **arguments) {
  command_refuse_options(
      count, arguments, 0,
      "Usage: offblas calibrate\n"
      "Forgets the cached measurements, and measures the GPU and the system's BLAS again.\n"
      "A program's own BLAS is measured when it next matters.\n");
  void *library = command_open_library();
  if (((int (*)(void))dlsym(library, "offblas_forget_calibration"))())
    command_fail("the cache could not be cleared: %s", strerror(errno));
  command_describe(library);
  return EXIT_SUCCESS;
}
