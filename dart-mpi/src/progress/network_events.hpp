#pragma once

#include <poll.h>

#include <chrono>
#include <vector>

#include "dart-base/src/os/file_descriptor.hpp"

namespace fletch {

/// A hint that a message has arrived. MPI has no call that sleeps until then, but its TCP transports keep their sockets
/// in epoll sets, and anybody can watch those without taking an event from them. Other transports give no hint.
class NetworkEvents {
 public:
  /// Watches the epoll sets that the process has now.
  explicit NetworkEvents(std::chrono::nanoseconds interval);

  /// Sleeps for the interval, or until a set has an event. Always from the same thread.
  void wait();

 private:
  using Clock = std::chrono::steady_clock;

  /// Returns whether an epoll set becomes readable within `timeout`.
  bool poll_descriptors(std::chrono::nanoseconds timeout);
  void sleep_without_polling();
  bool has_stale_event();
  void start_sample();

  std::chrono::nanoseconds interval_;
  std::vector<pollfd> epoll_sets_;
  FileDescriptor arrivals_;  // An epoll set of those sets.
  // Wake-ups are counted over one interval at a time.
  long wake_up_count_ = 0;
  long initial_switch_count_ = 0;
  Clock::time_point sample_end_;
  int backoff_intervals_ = 0;
  int next_backoff_intervals_ = 1;
  Clock::time_point serving_end_;
  bool has_undrained_set_ = false;
};

}  // namespace fletch
