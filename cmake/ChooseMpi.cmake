# Finds one MPI. Left alone, FindMPI may pair one MPI's compiler with another's launcher.

if(NOT MPI_C_COMPILER AND NOT MPI_CXX_COMPILER AND CMAKE_C_COMPILER MATCHES "/mpicc[^/]*$")
  set(named_tool ${CMAKE_C_COMPILER})
else()
  set(named_tool ${MPI_C_COMPILER} ${MPI_CXX_COMPILER} ${MPIEXEC_EXECUTABLE})
endif()

if(named_tool)
  # The other tools lie beside the named one and share its suffix, as in mpicc.openmpi.
  list(GET named_tool 0 named_tool)
  find_program(named_path ${named_tool} NO_CACHE)
  cmake_path(GET named_path PARENT_PATH mpi_bin)
  cmake_path(GET named_path EXTENSION MPI_EXECUTABLE_SUFFIX)
  find_program(MPIEXEC_EXECUTABLE mpiexec${MPI_EXECUTABLE_SUFFIX} PATHS ${mpi_bin} NO_DEFAULT_PATH)
elseif(NOT DEFINED MPI_EXECUTABLE_SUFFIX AND NOT MPI_HOME AND NOT DEFINED ENV{MPI_HOME})
  # Prefer MPICH among the MPIs of one directory, but not over an MPI that comes earlier in PATH.
  find_program(first_mpicc mpicc NO_CACHE)
  if(EXISTS ${first_mpicc}.mpich)
    set(MPI_EXECUTABLE_SUFFIX .mpich)
  endif()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
set(MPI_DETERMINE_LIBRARY_VERSION ON)
find_package(MPI REQUIRED COMPONENTS C CXX)

# MPI's C interface for C++ sources. MPI::MPI_CXX would also link the library of the removed C++ bindings.
add_library(fletch-mpi INTERFACE IMPORTED GLOBAL)
target_link_libraries(fletch-mpi INTERFACE MPI::MPI_C)
target_compile_definitions(fletch-mpi INTERFACE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)

# FLETCH_MPI is mpich (with its relatives, which share its launcher) or openmpi.
if(MPI_C_LIBRARY_VERSION_STRING MATCHES "Open MPI")
  set(FLETCH_MPI openmpi)
else()
  set(FLETCH_MPI mpich)
endif()
string(REGEX MATCH "[0-9]+[.][0-9.]+" FLETCH_MPI_VERSION "${MPI_C_LIBRARY_VERSION_STRING}")
message(STATUS "MPI: ${FLETCH_MPI} ${FLETCH_MPI_VERSION}, ${MPI_C_COMPILER}, launched by ${MPIEXEC_EXECUTABLE}")

# Starts a program on this build's MPI, on one node or on simulated ones.
set(FLETCH_LAUNCH ${PROJECT_BINARY_DIR}/launch)
configure_file(${CMAKE_CURRENT_LIST_DIR}/launch.in ${FLETCH_LAUNCH} @ONLY)
