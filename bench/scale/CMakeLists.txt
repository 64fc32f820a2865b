add_executable(team_scale measure.cpp traffic.cpp)
target_link_libraries(team_scale PRIVATE fletch-bench dart-mpi)
set_target_properties(team_scale PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

pkg_check_modules(SIMGRID IMPORTED_TARGET simgrid)
if(NOT SIMGRID_FOUND OR FLETCH_SANITIZE)
  return()
endif()

# The runtime's own sources, compiled against SimGrid's MPI. stubs.cpp replaces those that need a real machine.
set(runtime ${PROJECT_SOURCE_DIR}/dart-mpi/src)
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${runtime}/*.cpp)
list(FILTER runtime_sources EXCLUDE REGEX
     "/src/(api/|bootstrap/|mpi/(finalize|open_mpi|resources|session|workarounds)[.]|progress/progress_engine|transport/node_mapping)")

add_library(simulated-runtime OBJECT EXCLUDE_FROM_ALL ${runtime_sources})
target_compile_options(simulated-runtime PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/smpi_const.hpp)
target_include_directories(simulated-runtime SYSTEM PUBLIC ${SIMGRID_INCLUDEDIR}/smpi)
target_link_libraries(simulated-runtime PUBLIC fletch-logic PkgConfig::SIMGRID PkgConfig::NUMA)
# These sources are linted as part of the real runtime.
set_target_properties(simulated-runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)

add_library(team_simulation MODULE EXCLUDE_FROM_ALL simulate.cpp stubs.cpp traffic.cpp)
target_link_libraries(team_simulation PRIVATE simulated-runtime)
# SimGrid uses std::result_of.
target_compile_options(team_simulation PRIVATE -Wno-deprecated-declarations)
target_link_options(team_simulation PRIVATE LINKER:-Bsymbolic LINKER:-z,defs)
set_target_properties(team_simulation PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
