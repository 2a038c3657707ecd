file(GLOB PROBLEM_SOURCES CONFIGURE_DEPENDS problem/*.c)
add_library(problem STATIC ${PROBLEM_SOURCES})
target_compile_options(problem PRIVATE -O3 -fcx-limited-range)
target_link_libraries(problem PUBLIC m)

file(GLOB COMMAND_SOURCES CONFIGURE_DEPENDS cli/*.c bench/*.c)
add_executable(command ${COMMAND_SOURCES})
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE LIBRARY_FOLDER)
target_compile_definitions(command PRIVATE OFFBLAS_LIBRARY_FOLDER="${LIBRARY_FOLDER}")
target_link_libraries(command PRIVATE problem)
add_dependencies(command offblas)
set_target_properties(command PROPERTIES
  OUTPUT_NAME offblas RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
