#pragma once

#include <mpi.h>

// SimGrid 3.32 declares this without the standard's `const`.
inline int MPI_Compare_and_swap(const void* value, const void* compare, void* result, MPI_Datatype type, int unit,
                                MPI_Aint displacement, MPI_Win window) {
  return PMPI_Compare_and_swap(value, const_cast<void*>(compare), result, type, unit, displacement, window);
}
