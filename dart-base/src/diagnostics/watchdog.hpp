#pragma once

#include <condition_variable>
#include <cstdint>
#include <string_view>
#include <thread>

#include "dart-base/src/diagnostics/wait_reason.hpp"

namespace fletch {

void print_hang_warning(int unit, std::string_view call, const WaitReason& reason, uint64_t waited_ns) noexcept;

/// Thread that prints the hang warning for remote operations, whose callers may be blocked inside MPI. It periodically
/// reads the status record through its descriptor, and never calls MPI.
class Watchdog {
 public:
  Watchdog(int record_descriptor, int unit, double warn_after_ns);

 private:
  void monitor_waits(const std::stop_token& stop);

  int descriptor_;
  int unit_;
  double warn_after_ns_;
  std::condition_variable_any
      stop_condition_;  // A member because its constructor allocates, and the thread must not throw.
  std::jthread thread_;
};

}  // namespace fletch
