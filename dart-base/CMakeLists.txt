# The runtime's pure logic, free of MPI.
file(GLOB_RECURSE logic_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER logic_sources EXCLUDE REGEX /src/api/)
fletch_add_internal_library(fletch-logic ${logic_sources})
target_link_libraries(fletch-logic PUBLIC dart-if Threads::Threads PRIVATE PkgConfig::HWLOC PkgConfig::NUMA)
# The kernels' loops for newer processors must round like the others.
target_compile_options(fletch-logic PRIVATE -ffp-contract=off)

# The public calls that need no runtime.
fletch_add_public_library(dart-base EXPORTS ${PROJECT_SOURCE_DIR}/cmake/dart.map SOURCES src/api/library.cpp)
target_compile_definitions(dart-base PRIVATE FLETCH_VERSION="${PROJECT_VERSION}")
