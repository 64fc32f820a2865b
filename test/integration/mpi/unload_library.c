/* Loads the library at argv[1], starts and stops the runtime, and closes the library before MPI_Finalize. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  void* library = dlopen(argv[1], RTLD_NOW);
  if (library == nullptr) return EXIT_FAILURE;
  int (*init_runtime)(int*, char***) = dlsym(library, "dart_init");
  int (*exit_runtime)(void) = dlsym(library, "dart_exit");
  if (init_runtime(&argc, &argv) != 0 || exit_runtime() != 0 || dlclose(library) != 0) return EXIT_FAILURE;
  return MPI_Finalize();
}
