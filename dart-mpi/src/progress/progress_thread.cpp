#include "dart-mpi/src/progress/progress_thread.hpp"

#include <pthread.h>

#include <chrono>

#include "dart-base/src/os/scoped_signal_mask.hpp"
#include "dart-mpi/src/progress/network_events.hpp"

namespace fletch {
namespace {

/// Each wake-up takes about 15 microseconds from the program, so polling alone cannot be both cheap and prompt.
constexpr std::chrono::microseconds kProgressInterval{750};

}  // namespace

ProgressThread::ProgressThread(const ProgressEngine& engine) {
  const ScopedSignalMask blocked;  // The program's signal handlers expect its own threads.
  // NetworkEvents is constructed here, where std::bad_alloc becomes an error code. In the thread it would terminate.
  thread_ = std::jthread([&engine, network = NetworkEvents(kProgressInterval)](const std::stop_token& stop) mutable {
    pthread_setname_np(pthread_self(), "fletch-progress");
    while (!stop.stop_requested()) {
      network.wait();
      engine.poll_mpi();
    }
  });
}

}  // namespace fletch
