#pragma once

#include "dart-base/src/config/settings.hpp"
#include "dart-mpi/src/mpi/resources.hpp"

namespace fletch {

/// The process's MPI state: who initialized it, and the objects that last until MPI_Finalize.
class MpiSession {
 public:
  /// Starts MPI unless the program has, and returns once all processes of `parent` have called this. `on_finalize` runs
  /// at the start of MPI_Finalize, whoever calls that.
  static const MpiResources& initialize_mpi(int* argc, char*** argv, bool threads_requested, const Settings& settings,
                                            void (*on_finalize)(), MPI_Comm parent);
  /// Call when start-up has failed. Returns whether it also failed on all other processes of `parent`, within a
  /// timeout. If not, they are in a collective that this process has left.
  static bool has_startup_failed_everywhere(MPI_Comm parent) noexcept;
  /// Finalizes MPI if `initialize_mpi` initialized it.
  static void finalize_mpi();
};

}  // namespace fletch
