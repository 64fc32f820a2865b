#include "dart-base/src/diagnostics/startup_watchdog.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <exception>

#include "dart-base/src/os/scoped_signal_mask.hpp"

namespace fletch {

StartupWatchdog::StartupWatchdog(double timeout_seconds) noexcept {
  if (timeout_seconds <= 0) return;
  try {
    const ScopedSignalMask blocked;  // The application's signal handlers must not run on this thread.
    thread_ = std::jthread([this, timeout_seconds] {
      constexpr double kMaxTimeoutSeconds = 1e8;  // More could overflow the clock.
      if (is_finished_.try_acquire_for(std::chrono::duration<double>(std::min(timeout_seconds, kMaxTimeoutSeconds)))) {
        return;
      }
      std::array<char, 256> host{};
      gethostname(host.data(), host.size() - 1);
      std::fprintf(stderr,
                   "fletch: process %d on %s has waited %g s in dart_init; every process of the job must call it\n",
                   getpid(), host.data(), timeout_seconds);
    });
  } catch (const std::exception&) {
    return;  // The hang warning is optional.
  }
}

}  // namespace fletch
