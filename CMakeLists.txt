cmake_minimum_required(VERSION 3.22)
project(OffBLAS VERSION 0.1.0 LANGUAGES C ASM)

option(BUILD_TESTING "Build the tests and the fake GPU" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(GENERATED ${PROJECT_BINARY_DIR}/generated)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes>")
add_compile_definitions(_GNU_SOURCE OFFBLAS_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(ENTRIES ${GENERATED}/entry_counts.h ${GENERATED}/entries.c ${GENERATED}/thunks.s)
add_custom_command(
  OUTPUT ${ENTRIES} ${GENERATED}/exports.map ${GENERATED}/offblas.f90
  COMMAND Python3::Interpreter tools/generate_entries.py . ${GENERATED}
  DEPENDS tools/generate_entries.py shim/routines.txt shim/spellings.txt shim/forwarded.txt shim/offblas.h
          fortran/offblas.f90.in
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

include(gpu/kernels/kernels.cmake)
file(GLOB SOURCES CONFIGURE_DEPENDS shim/*.c shim/*.S gpu/*.c fallback/*.c)
add_library(offblas SHARED ${SOURCES} ${ENTRIES} ${KERNEL_SOURCES})
target_include_directories(offblas PRIVATE ${GENERATED} INTERFACE shim)
target_link_libraries(offblas PRIVATE m)
# Thunks and threads outlive any dlclose, so the library is never unloaded.
target_link_options(offblas PRIVATE
  LINKER:--version-script=${GENERATED}/exports.map LINKER:-z,nodelete LINKER:-z,now)
set_target_properties(offblas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

include(fortran/module.cmake)
add_subdirectory(tools)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
