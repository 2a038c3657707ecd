# The wheel takes the runtime component. cmake --install and the .deb take everything.
include(CMakePackageConfigHelpers)
set(HERE ${CMAKE_CURRENT_LIST_DIR})
set(PACKAGE_FOLDER ${CMAKE_INSTALL_LIBDIR}/cmake/OffBLAS)

install(TARGETS command COMPONENT runtime)
install(TARGETS offblas LIBRARY COMPONENT runtime NAMELINK_SKIP)
if(SKBUILD)
  install(FILES ${HERE}/offblas.pth DESTINATION ${SKBUILD_PLATLIB_DIR} COMPONENT runtime)
endif()
install(TARGETS offblas64 LIBRARY COMPONENT development NAMELINK_SKIP)

# With --as-needed, the linker drops whichever of OffBLAS and the program's own BLAS comes second.
# So -loffblas finds a script. It names an object that asks for one symbol of each, and a stub of the
# library that offers all its symbols but those that should come from the BLAS.
add_library(keep OBJECT ${GENERATED}/keep.s)
add_dependencies(keep core)
install(FILES $<TARGET_OBJECTS:keep> DESTINATION ${CMAKE_INSTALL_LIBDIR}/offblas RENAME keep.o)
foreach(name offblas offblas64)
  add_library(${name}-stub MODULE ${GENERATED}/link_stub.s)
  add_dependencies(${name}-stub core)
  set_target_properties(${name}-stub PROPERTIES LINKER_LANGUAGE C)
  target_link_options(${name}-stub PRIVATE -nostdlib
    LINKER:--version-script=${GENERATED}/exports.map LINKER:--undefined-version LINKER:-soname,lib${name}.so.0)
  install(FILES $<TARGET_FILE:${name}-stub> DESTINATION ${CMAKE_INSTALL_LIBDIR}/offblas RENAME ${name}.stub)
  file(CONFIGURE OUTPUT ${GENERATED}/lib${name}.so CONTENT "INPUT(offblas/keep.o offblas/${name}.stub)\n")
  install(FILES ${GENERATED}/lib${name}.so TYPE LIB)
endforeach()
install(FILES shim/include/offblas.h ${GENERATED}/offblas.f90 TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/offblas.mod TYPE INCLUDE OPTIONAL)
install(FILES ${HERE}/offblas.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/offblas)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/offblas)
install(DIRECTORY tools/workloads DESTINATION ${CMAKE_INSTALL_DATADIR}/offblas)

configure_package_config_file(${HERE}/OffBLASConfig.cmake.in OffBLASConfig.cmake
  INSTALL_DESTINATION ${PACKAGE_FOLDER} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
install(FILES ${PROJECT_BINARY_DIR}/OffBLASConfig.cmake DESTINATION ${PACKAGE_FOLDER})
write_basic_package_version_file(OffBLASConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/OffBLASConfigVersion.cmake DESTINATION ${PACKAGE_FOLDER})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
  OUTPUT_VARIABLE TO_HEADERS)
foreach(NAME offblas offblas64)
  configure_file(${HERE}/offblas.pc.in ${NAME}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${NAME}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME offblas)
set(CPACK_PACKAGE_CONTACT "The OffBLAS authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs unmodified programs' BLAS and LAPACK calls on the GPU")
set(CPACK_PACKAGE_DESCRIPTION "Preloaded or linked, it decides for each call between a GPU and the CPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.34)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0, libopenblas64-0")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also runs ldconfig
include(CPack)
