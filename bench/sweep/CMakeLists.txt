set(FLETCH_PEER_DART "" CACHE PATH "Install prefix of another DART, on the same MPI, for dart_sweep to time as well")
option(FLETCH_SWEEP_OPENSHMEM "Let dart_sweep time Open MPI's OpenSHMEM as well" OFF)

add_executable(dart_sweep catalog.cpp hardware_baseline.cpp main.cpp model.cpp mpi_backend.cpp
               ${PROJECT_SOURCE_DIR}/test/support/mpich_yield.cpp)
target_link_libraries(dart_sweep PRIVATE fletch-bench dart-if ${CMAKE_DL_LIBS})
set_target_properties(dart_sweep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A program that only initializes and finalizes a library, for startup.py.
function(add_startup_program name macro)
  add_executable(start-${name} start.cpp)
  target_compile_definitions(start-${name} PRIVATE ${macro})
  target_link_libraries(start-${name} PRIVATE ${ARGN})
  add_dependencies(dart_sweep start-${name})
endfunction()

# Each library is a separate module, so that one process can load two DART implementations.
function(add_backend name sources macro)
  add_library(sweep-${name} MODULE ${sources})
  set_target_properties(sweep-${name} PROPERTIES UNITY_BUILD ON)
  target_link_libraries(sweep-${name} PRIVATE fletch-bench ${ARGN})
  add_dependencies(dart_sweep sweep-${name})
  add_startup_program(${name} ${macro} ${ARGN})
  set(modules "${modules}\"$<TARGET_FILE:sweep-${name}>\"," PARENT_SCOPE)
endfunction()

set(dart_sources dart_backend.cpp dart_one_sided.cpp dart_resources.cpp)
add_backend(fletch "${dart_sources}" START_DART dart-mpi)
target_compile_definitions(sweep-fletch PRIVATE FLETCH_EXTENSIONS)
if(BUILD_SHARED_LIBS)  # These use the runtime that the first module starts.
  add_backend(cpp cpp_backend.cpp START_CPP dart-mpi)
  add_backend(armci armci_backend.cpp START_ARMCI dart-armci dart-if)
endif()
add_startup_program(mpi START_MPI fletch-mpi)

if(FLETCH_PEER_DART)
  find_library(peer_mpi dart-mpi PATHS ${FLETCH_PEER_DART} PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH NO_CACHE REQUIRED)
  find_library(peer_base dart-base PATHS ${FLETCH_PEER_DART} PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH NO_CACHE REQUIRED)
  add_library(peer-dart INTERFACE)
  target_link_libraries(peer-dart INTERFACE ${peer_mpi} ${peer_base} PkgConfig::HWLOC PkgConfig::NUMA fletch-mpi)
  target_include_directories(peer-dart SYSTEM INTERFACE ${FLETCH_PEER_DART}/include)
  target_link_options(peer-dart INTERFACE LINKER:--no-as-needed)
  add_backend(peer "${dart_sources}" START_DART peer-dart)
endif()

if(FLETCH_SWEEP_OPENSHMEM)
  add_backend(openshmem shmem_backend.cpp START_SHMEM dart-if oshmem fletch-mpi)
  # shmem_init takes all memory below _end for symmetric data, and crashes unless that is the program's own symbol.
  target_link_options(dart_sweep PRIVATE LINKER:--export-dynamic-symbol=_end LINKER:--undefined=_end)
endif()

# Debian's ARMCI-MPI cannot go into a module, so it is part of the program, which exports none of it.
find_library(ARMCI_MPI_ARCHIVE libarmci-${FLETCH_MPI}.a)
if(ARMCI_MPI_ARCHIVE)
  add_library(peer-armci INTERFACE)
  target_link_libraries(peer-armci INTERFACE ${ARMCI_MPI_ARCHIVE} fletch-mpi Threads::Threads)
  target_include_directories(peer-armci INTERFACE ${PROJECT_SOURCE_DIR}/dart-armci/include)
  target_compile_definitions(peer-armci INTERFACE ARMCI_MPI)
  target_sources(dart_sweep PRIVATE armci_backend.cpp)
  target_link_libraries(dart_sweep PRIVATE peer-armci)
  add_startup_program(armci-mpi START_ARMCI peer-armci)
endif()

target_compile_definitions(dart_sweep PRIVATE "SWEEP_MODULES=${modules}")

# Each case checks its results. The timings are not checked.
fletch_add_mpi_test(NAME bench.sweep TARGET dart_sweep UNITS 2 LABELS bench
                    ARGS --seconds=0 "--benchmark_filter=^[a-z_]+/((double_sum|strided8|indexed8)/)?(1|8|128|1024)/")
