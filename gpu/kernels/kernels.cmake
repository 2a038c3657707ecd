# Compiles each module of kernels for each architecture, and embeds the results. Only clang is
# needed, with no GPU SDK. Sets KERNEL_SOURCES.
set(OFFBLAS_NVIDIA_TARGETS "sm_52;sm_80;sm_90" CACHE STRING "NVIDIA targets of the built-in kernels")
set(OFFBLAS_AMD_TARGETS
  gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1031 gfx1032 gfx1035
  gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201
  CACHE STRING "AMD targets of the built-in kernels")
find_program(OFFBLAS_CLANG NAMES clang-22 clang-21 clang-20 DOC "Compiles the GPU kernels")
if(NOT OFFBLAS_CLANG)
  message(WARNING "No clang 20 to 22 was found, so the built-in GPU kernels are left out. "
    "This build needs cuBLAS or rocBLAS, and leaves LAPACK on the CPU, and on AMD trsm too. "
    "Install clang-22 and lld-22, or set OFFBLAS_CLANG.")
  set(OFFBLAS_NVIDIA_TARGETS "")
  set(OFFBLAS_AMD_TARGETS "")
endif()

# A module is a source file, built for one precision.
set(KERNEL_MODULES level3_0 level3_1 level3_2 level3_3
  householder_0 householder_1 householder_2 householder_3 elementwise_3 pivoting_3 spectrum_1)

set(folder ${PROJECT_SOURCE_DIR}/gpu/kernels)
set(images "")
set(arrays "")
set(table "")
foreach(target IN LISTS OFFBLAS_NVIDIA_TARGETS OFFBLAS_AMD_TARGETS)
  if(target MATCHES "^sm_")
    # PTX 7.8 is the first with sm_90, and every CUDA 12 driver reads it.
    set(flags -x cuda --cuda-gpu-arch=${target} --cuda-feature=+ptx78 --cuda-path=/nonexistent -S)
  else()
    set(flags -x hip --offload-arch=${target} -mcode-object-version=5 --no-gpu-bundle-output -c)
  endif()
  foreach(module IN LISTS KERNEL_MODULES)
    string(REGEX MATCH "(.*)_(.)" unused ${module})
    set(source ${folder}/${CMAKE_MATCH_1}.hip)
    set(name kernels_${target}_${module})
    set(image ${GENERATED}/kernels/${name})
    add_custom_command(OUTPUT ${image}
      COMMAND ${OFFBLAS_CLANG} ${flags} -std=c++23 --cuda-device-only -nogpuinc -nogpulib -O3 -Wall
              -DMODULE=${module} -DPRECISION=${CMAKE_MATCH_2} -I${PROJECT_SOURCE_DIR} ${source} -o ${image}
      DEPENDS ${source} ${folder}/prelude.h ${folder}/common.h
              ${PROJECT_SOURCE_DIR}/gpu/queue/kernel_interface.h)
    list(APPEND images ${image})
    string(APPEND arrays "alignas(64) static const unsigned char ${name}[] = {\n#embed \"${image}\"\n, 0};\n")
    string(APPEND table "  {\"${target}\", \"${module}\", ${name}},\n")
  endforeach()
endforeach()

set(KERNEL_SOURCES ${GENERATED}/kernels/images.c)
file(CONFIGURE OUTPUT ${KERNEL_SOURCES} CONTENT "#include \"gpu/backend/builtin_kernels.h\"
${arrays}const kernel_image kernel_images[] = {\n${table}  {}};\n" @ONLY)
set_source_files_properties(${KERNEL_SOURCES} PROPERTIES OBJECT_DEPENDS "${images}")
