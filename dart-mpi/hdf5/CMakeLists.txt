# libdart-hdf5 is a library of its own, so that the runtime does not depend on HDF5.

# A distribution has one HDF5 for each of its own MPIs, which would not suit an MPI from elsewhere.
if(MPI_C_COMPILER MATCHES "^(/usr)?/bin/")
  set(hdf5_module hdf5-${FLETCH_MPI})
endif()
set(FLETCH_HDF5 "${hdf5_module}" CACHE STRING "pkg-config name of a parallel HDF5 built on this MPI, or empty for none")
if(FLETCH_HDF5)
  pkg_check_modules(PARALLEL_HDF5 IMPORTED_TARGET GLOBAL ${FLETCH_HDF5})
endif()
if(NOT FLETCH_HDF5 OR NOT PARALLEL_HDF5_FOUND)
  return()
endif()

fletch_add_public_library(dart-hdf5 EXPORTS ${PROJECT_SOURCE_DIR}/cmake/dart.map SOURCES io.cpp)
target_link_libraries(dart-hdf5 PUBLIC dart-mpi PRIVATE PkgConfig::PARALLEL_HDF5)
install(TARGETS dart-hdf5)
