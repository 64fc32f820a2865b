#pragma once

#include <dash/dart/if/dartx_mpi.h>

#include <cstddef>

namespace fletch {

struct RuntimeConfiguration {
  const char* mpi_library;
  const char* workarounds;  ///< Separated by ", "; or "none".
  bool has_progress_thread;
  std::size_t node_memory_limit;
  std::size_t heap_capacity;
  const char* windows;  ///< Whether static windows are in use, and if not, why.
};

}  // namespace fletch

// For Fletch's companion libraries, whose calls must fail as the runtime's own do. It is exported, but not public.
extern "C" {

/// Collective over `team`, reported as `call`: passes `callback` a new communicator of `team`, and then frees it. If
/// `argument_error` is not null on some member, all members fail. `callback` returns null or an error message.
dart_ret_t dartx_private_run_with_comm(const char* call, dart_team_t team, const char* argument_error,
                                       const char* (*callback)(MPI_Comm comm, void* data), void* data) DART_NOTHROW;

/// Local, for `fletch check`: passes `callback` the runtime's choices. The strings are valid during that call.
dart_ret_t dartx_private_get_configuration(void (*callback)(const fletch::RuntimeConfiguration&, void* data),
                                           void* data) DART_NOTHROW;

/// Local, for `fletch check`: ends the caller's progress thread. Only puts, gets and collectives may follow.
dart_ret_t dartx_private_stop_progress_thread() DART_NOTHROW;
}
