# The wheel takes the runtime component. cmake --install and the .deb take everything.
include(CMakePackageConfigHelpers)
set(HERE ${CMAKE_CURRENT_LIST_DIR})
set(PACKAGE_FOLDER ${CMAKE_INSTALL_LIBDIR}/cmake/OffBLAS)

install(TARGETS command COMPONENT runtime)
install(TARGETS offblas EXPORT OffBLAS
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development INCLUDES DESTINATION include)
install(TARGETS offblas64 EXPORT OffBLAS LIBRARY COMPONENT development INCLUDES DESTINATION include)
install(FILES shim/include/offblas.h ${GENERATED}/offblas.f90 TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/offblas.mod TYPE INCLUDE OPTIONAL)
install(FILES ${HERE}/offblas.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/offblas)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/offblas)
install(DIRECTORY tools/workloads DESTINATION ${CMAKE_INSTALL_DATADIR}/offblas)

install(EXPORT OffBLAS NAMESPACE OffBLAS:: FILE OffBLASConfig.cmake DESTINATION ${PACKAGE_FOLDER})
write_basic_package_version_file(OffBLASConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/OffBLASConfigVersion.cmake DESTINATION ${PACKAGE_FOLDER})

file(RELATIVE_PATH TO_HEADERS ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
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
