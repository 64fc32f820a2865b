// Initializes and finalizes one library, for timing from launch to exit. A macro names the library.

#if defined(START_DART)
#include <dash/dart/if/dart.h>
int main(int argc, char** argv) { return dart_init(&argc, &argv) != DART_OK || dart_exit() != DART_OK ? 1 : 0; }

#elif defined(START_CPP)
#include <dash/dart/if/dartx/team.hpp>
int main() { const dartx::Runtime runtime; }

#elif defined(START_ARMCI)
#include <armci.h>
int main(int argc, char** argv) {
  return MPI_Init(&argc, &argv) != 0 || ARMCI_Init() != 0 || ARMCI_Finalize() != 0 ? 1 : MPI_Finalize();
}

#elif defined(START_SHMEM)
#include <shmem.h>
int main() {
  shmem_init();
  shmem_finalize();
}

#else
#include <mpi.h>
int main(int argc, char** argv) { return MPI_Init(&argc, &argv) != 0 ? 1 : MPI_Finalize(); }
#endif
