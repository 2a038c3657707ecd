cmake_minimum_required(VERSION 4.4)
project(OffBLAS VERSION 0.1.0 LANGUAGES C ASM)

if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "OffBLAS needs GCC 16, and ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_VERSION}. Name another in CC.")
endif()

include(GNUInstallDirs)
option(BUILD_TESTING "Build the tests and the fake GPU" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(GENERATED ${PROJECT_BINARY_DIR}/generated)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow>")
add_compile_definitions(_GNU_SOURCE OFFBLAS_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(ENTRIES ${GENERATED}/entry_counts.h ${GENERATED}/arguments.h ${GENERATED}/entries.c ${GENERATED}/thunks.S)
add_custom_command(
  OUTPUT ${ENTRIES} ${GENERATED}/exports.map ${GENERATED}/offblas.f90 ${GENERATED}/keep.s ${GENERATED}/link_stub.s
  COMMAND Python3::Interpreter tools/generate_entries.py . ${GENERATED}
  DEPENDS tools/generate_entries.py shim/tables/routines.txt shim/tables/spellings.txt shim/tables/forwarded.txt shim/include/offblas.h
          fortran/offblas.f90.in
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

include(gpu/kernels/kernels.cmake)
file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS core/*.c shim/*.c gpu/*.c fallback/*.c)
list(FILTER SOURCES EXCLUDE REGEX system_libraries)
add_library(core OBJECT ${SOURCES} ${ENTRIES} ${KERNEL_SOURCES})
target_include_directories(core PRIVATE ${GENERATED})

# liboffblas64 is for programs whose plain BLAS names take 64-bit integers.
foreach(width "" 64)
  add_library(offblas${width} SHARED fallback/provider/system_libraries.c $<TARGET_OBJECTS:core>)
  target_compile_definitions(offblas${width} PRIVATE WIDTH="${width}")
  target_include_directories(offblas${width} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/shim/include>)
  target_link_libraries(offblas${width} PRIVATE m)
  # Thunks and threads outlive any dlclose, so the library is never unloaded. It is also a program,
  # the server, which clients know by its build id.
  target_link_options(offblas${width} PRIVATE -l:Scrt1.o LINKER:-e,_start LINKER:--build-id
    LINKER:--version-script=${GENERATED}/exports.map LINKER:-z,nodelete LINKER:-z,now LINKER:-z,defs)
  set_target_properties(offblas${width} PROPERTIES SOVERSION 0)
endforeach()

include(fortran/module.cmake)
add_subdirectory(tools)
include(tools/packaging/install.cmake)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
