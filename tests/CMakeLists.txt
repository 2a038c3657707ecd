# The fake computes with a private, single-threaded OpenBLAS, which no program or hook can see.
find_file(STATIC_OPENBLAS libopenblas.a REQUIRED
  PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-serial NO_DEFAULT_PATH)
file(GLOB FAKE_SOURCES CONFIGURE_DEPENDS fake/*.c)
add_library(fake MODULE ${FAKE_SOURCES})
target_link_libraries(fake PRIVATE ${STATIC_OPENBLAS} -l:libgfortran.so.5 m)
target_link_options(fake PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)

foreach(module IN LISTS KERNEL_MODULES)
  string(REGEX MATCH "(.*)_(.)" unused ${module})
  add_library(${module} OBJECT fake/kernels/on_cpu.c)
  target_compile_definitions(${module} PRIVATE
    SOURCE_FILE="gpu/kernels/${CMAKE_MATCH_1}.hip" PRECISION=${CMAKE_MATCH_2})
  target_compile_options(${module} PRIVATE -O3 -fno-math-errno)
  target_link_libraries(fake PRIVATE ${module})
endforeach()

# Makes a folder in which one library stands under each of a vendor's names.
function(stand_in folder library)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(WRITE ${folder}/rocblas/library/TensileLibrary_lazy_gfx90a.dat "")
  foreach(name IN LISTS ARGN)
    file(CREATE_LINK ../${library} ${folder}/${name} SYMBOLIC)
  endforeach()
endfunction()

set(AMD_NAMES libamdhip64.so.7 librocblas.so.5 librocsolver.so.0)
stand_in(cuda libfake.so libcuda.so.1 libcublas.so.13 libcusolver.so.12)
stand_in(hip libfake.so ${AMD_NAMES})
stand_in(hip-on-cuda libhip-on-cuda.so ${AMD_NAMES})

# On a machine with an NVIDIA GPU, this stands in for AMD's libraries.
add_library(hip-on-cuda MODULE hip_on_cuda.c)

add_executable(fuzz-protocol fuzz_protocol.c ../gpu/queue/message.c)

# The pure parts, with their assertions on. Each file in unit/ is a program that tests one of them.
set(PURE core/ops/plan.c gpu/level3/blocking.c gpu/memory/heap.c gpu/memory/pack.c gpu/tuning.c
  shim/policy/cost_model.c shim/policy/decide.c)
list(TRANSFORM PURE PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(pure STATIC ${PURE})
target_compile_options(pure PRIVATE -UNDEBUG)
foreach(unit blocking decide heap matrix pack plan)
  add_executable(unit-${unit} unit/${unit}.c)
  target_link_libraries(unit-${unit} PRIVATE pure m)
endforeach()
