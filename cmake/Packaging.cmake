include(CMakePackageConfigHelpers)

# What a program must link besides a static libdart-mpi.
get_target_property(static_dependencies dart-mpi FLETCH_STATIC_DEPENDENCIES)
if(BUILD_SHARED_LIBS)
  set(static_dependencies "")
endif()
target_link_libraries(dart-mpi INTERFACE "$<INSTALL_INTERFACE:${static_dependencies}>")

install(TARGETS dart-if dart-base dart-mpi EXPORT dart-mpi-targets FILE_SET HEADERS
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT dart-mpi-targets DESTINATION share/cmake)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/fletch)

# DASH looks in share/cmake itself, and CMAKE_PREFIX_PATH leads to the directory of each name below it.
set(generated ${PROJECT_BINARY_DIR}/package)
configure_file(cmake/dart-mpi-config.cmake.in ${generated}/dart-mpi-config.cmake @ONLY)
foreach(alias dart-base fletch)
  file(CONFIGURE OUTPUT ${generated}/${alias}-config.cmake @ONLY
       CONTENT "include(\"\${CMAKE_CURRENT_LIST_DIR}/dart-mpi-config.cmake\")\n")
endforeach()
foreach(package dart-mpi dart-base fletch)
  set(config ${package}-config.cmake)
  set(version ${generated}/${package}-config-version.cmake)
  write_basic_package_version_file(${version} COMPATIBILITY SameMajorVersion)
  file(CONFIGURE OUTPUT ${generated}/${package}/${config} @ONLY
       CONTENT "include(\"\${CMAKE_CURRENT_LIST_DIR}/../@config@\")\n")
  install(FILES ${generated}/${config} ${version} DESTINATION share/cmake)
  install(FILES ${generated}/${package}/${config} ${version} DESTINATION share/cmake/${package})
endforeach()

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_dependencies " " static_flags)
configure_file(cmake/dart-mpi.pc.in ${generated}/dart-mpi.pc @ONLY)
install(FILES ${generated}/dart-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME fletch)
  set(CPACK_PACKAGE_CONTACT "The Fletch contributors")
  set(CPACK_PACKAGE_DESCRIPTION "Libraries, headers and the fletch command.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS lib${FLETCH_MPI}-dev)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcereal-dev, robin-map-dev")
  include(CPack)
endif()
