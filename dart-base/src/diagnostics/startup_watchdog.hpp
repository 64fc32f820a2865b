#pragma once

#include <semaphore>
#include <thread>

namespace fletch {

/// Prints the hang warning if it exists for longer than `timeout_seconds`; 0 means never. It covers the blocking MPI
/// calls of dart_init, which precede the status record.
class StartupWatchdog {
 public:
  explicit StartupWatchdog(double timeout_seconds) noexcept;
  StartupWatchdog(const StartupWatchdog&) = delete;
  StartupWatchdog& operator=(const StartupWatchdog&) = delete;
  ~StartupWatchdog() { is_finished_.release(); }

 private:
  std::binary_semaphore is_finished_{0};
  std::jthread thread_;
};

}  // namespace fletch
