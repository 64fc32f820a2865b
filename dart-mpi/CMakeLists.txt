file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.cpp)
list(REMOVE_ITEM runtime_sources ${api_sources})

# The runtime without its C interface, for simulations and white-box tests.
fletch_add_internal_library(fletch-runtime ${runtime_sources})
target_link_libraries(fletch-runtime PUBLIC fletch-logic fletch-mpi PkgConfig::HWLOC PkgConfig::NUMA)

# Holds the objects of both internal libraries, so that a static build is complete too.
fletch_add_public_library(dart-mpi EXPORTS ${PROJECT_SOURCE_DIR}/cmake/dart.map
                          SOURCES ${api_sources} $<TARGET_OBJECTS:fletch-runtime> $<TARGET_OBJECTS:fletch-logic>)
target_link_libraries(dart-mpi PUBLIC dart-base $<BUILD_INTERFACE:fletch-mpi>
                               PRIVATE "$<BUILD_INTERFACE:PkgConfig::HWLOC;PkgConfig::NUMA;Threads::Threads>")
# Link flags for users of an installed static library.
set_property(TARGET dart-mpi PROPERTY FLETCH_STATIC_DEPENDENCIES ${HWLOC_LDFLAGS} ${NUMA_LDFLAGS} -pthread -lstdc++ -lm)

# GCC's SLP pass copies small structs with wide loads, which stall behind the narrow stores that filled them.
foreach(target fletch-runtime dart-mpi)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
endforeach()

add_subdirectory(hdf5)
