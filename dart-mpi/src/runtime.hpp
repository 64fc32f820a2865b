#pragma once

#include <optional>

#include "dart-mpi/src/p2p/messages.hpp"
#include "dart-mpi/src/profiling/recorder.hpp"
#include "dart-mpi/src/progress/progress_thread.hpp"
#include "dart-mpi/src/rma/address_space.hpp"
#include "dart-mpi/src/rpc/rpc_engine.hpp"

namespace fletch {

/// All that exists between dart_init and dart_exit. Each member may use those above it. The constructor is collective.
struct Runtime : AddressSpace {
  Runtime(const MpiResources& mpi_resources, Settings settings);

  /// Collective. Completes everything under way, so that the object can be destroyed.
  void shut_down();

  DeferredError background_error;  // For the next flush, wait or successful test, or else dart_exit.
  Messages messages;
  RpcEngine rpc{*this};
  std::optional<Recorder> recorder;  // Only for a profile or trace.
  std::optional<ProgressThread> progress;

 private:
  void start_progress_thread();
  void log_configuration();
};

}  // namespace fletch
