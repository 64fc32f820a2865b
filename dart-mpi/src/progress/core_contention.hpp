#pragma once

#include <sys/resource.h>

#include <chrono>
#include <optional>
#include <utility>

namespace fletch {

/// Detects whether other threads compete for the calling thread's core. The duration of a yield cannot tell: it is also
/// long after an interrupt, and after every sleep.
class CoreContention {
 public:
  using Clock = std::chrono::steady_clock;

  /// Call after each yield, which started at `yield_start`. Returns true if the thread lost its core since the previous
  /// call, and also shortly before that. A single context switch is usually a kernel thread's.
  bool record_yield(Clock::time_point yield_start) {
    constexpr std::chrono::milliseconds kMaxSwitchInterval{10};
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    if (std::exchange(switch_count_, usage.ru_nivcsw).value_or(usage.ru_nivcsw) == usage.ru_nivcsw) return false;
    return yield_start - std::exchange(last_switch_end_, Clock::now()) < kMaxSwitchInterval;
  }

 private:
  std::optional<long> switch_count_;
  Clock::time_point last_switch_end_;
};

}  // namespace fletch
