# The fake computes with a private, single-threaded OpenBLAS, which no program or hook can see.
find_file(STATIC_OPENBLAS libopenblas.a REQUIRED
  PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-serial NO_DEFAULT_PATH)
file(GLOB FAKE_SOURCES CONFIGURE_DEPENDS fake/*.c)
add_library(fake MODULE ${FAKE_SOURCES})
target_link_libraries(fake PRIVATE ${STATIC_OPENBLAS} -l:libgfortran.so.5 m)
target_link_options(fake PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)

foreach(link cuda/libcuda.so.1 cuda/libcublas.so.13)
  get_filename_component(folder ${CMAKE_CURRENT_BINARY_DIR}/${link} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ../libfake.so ${CMAKE_CURRENT_BINARY_DIR}/${link} SYMBOLIC)
endforeach()
