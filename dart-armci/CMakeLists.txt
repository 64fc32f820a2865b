file(GLOB_RECURSE armci_sources CONFIGURE_DEPENDS src/*.cpp)
fletch_add_public_library(dart-armci EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map SOURCES ${armci_sources})
# One translation unit, so that a transfer inlines from its entry point down to the runtime.
set_target_properties(dart-armci PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(dart-armci PUBLIC dart-mpi)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/dart-armci)
file(GLOB armci_headers CONFIGURE_DEPENDS include/*.h)
target_sources(dart-armci PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${armci_headers})

install(TARGETS dart-armci EXPORT dart-mpi-targets FILE_SET HEADERS DESTINATION ${headers} INCLUDES DESTINATION ${headers})
file(RELATIVE_PATH lib_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/dart-armci)
configure_file(dart-armci.pc.in dart-armci.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dart-armci.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Global Arrays and NWChem expect a prefix with include/armci.h and lib/libarmci. Debian's ARMCI-MPI owns those names in
# /usr, so they get a prefix of their own.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
file(MAKE_DIRECTORY ${prefix}/lib)
file(CREATE_LINK ../${lib_to_headers} ${prefix}/include SYMBOLIC)
if(BUILD_SHARED_LIBS)
  set(soname libdart-armci.so.${PROJECT_VERSION_MAJOR})
  file(CREATE_LINK ../../${soname} ${prefix}/lib/${soname} SYMBOLIC)
  file(CREATE_LINK ${soname} ${prefix}/lib/libarmci.so SYMBOLIC)
  set_property(TARGET dart-armci APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../..")
else()
  # A linker script, so that -larmci alone is enough.
  get_target_property(dependencies dart-mpi FLETCH_STATIC_DEPENDENCIES)
  list(FILTER dependencies INCLUDE REGEX "^-l")
  list(JOIN dependencies " " dependencies)
  file(WRITE ${prefix}/lib/libarmci.a
       "GROUP(../../libdart-armci.a ../../libdart-mpi.a ../../libdart-base.a ${dependencies})\n")
endif()
install(DIRECTORY ${prefix}/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/dart-armci)
