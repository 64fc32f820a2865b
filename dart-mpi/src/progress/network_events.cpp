#include "dart-mpi/src/progress/network_events.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>

namespace fletch {
namespace {

/// More wake-ups than this in one interval mean that the program itself is polling MPI, where a wake-up per message
/// nearly doubles its latency. The thread then backs off exponentially.
constexpr long kMaxWakeUps = 20;
constexpr int kMaxBackoffIntervals = 64;

/// A stream of operations on a computing unit causes as many wake-ups, but its events stay pending for this long. The
/// thread then serves them for kServingIntervals.
constexpr std::chrono::microseconds kStaleEventAge{200};
constexpr int kBackoffIntervalsPerCheck = 16;
constexpr int kServingIntervals = 16;
/// More wake-ups than a network causes. They come from an epoll set that MPI does not drain, such as the program's own.
constexpr long kMaxWakeUpsServing = 200;

/// These include wake-ups that end inside the kernel, because the program has taken the event first.
long get_voluntary_switch_count() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

NetworkEvents::NetworkEvents(std::chrono::nanoseconds interval) : interval_(interval) {
  namespace fs = std::filesystem;
  std::error_code failed;
  for (fs::directory_iterator entry("/proc/self/fd", failed), end; !failed && entry != end; entry.increment(failed)) {
    std::error_code closed;
    if (fs::read_symlink(*entry, closed) == "anon_inode:[eventpoll]") {
      epoll_sets_.push_back({std::stoi(entry->path().filename()), POLLIN, 0});
    }
  }
  arrivals_ = FileDescriptor(epoll_create1(EPOLL_CLOEXEC));
}

void NetworkEvents::wait() {
  if (backoff_intervals_ > 0) return sleep_without_polling();
  poll_descriptors(interval_);
  const bool serves = Clock::now() < serving_end_;
  if (++wake_up_count_ + get_voluntary_switch_count() - initial_switch_count_ >
      (serves ? kMaxWakeUpsServing : kMaxWakeUps)) {
    has_undrained_set_ = serves;
    if (has_undrained_set_) next_backoff_intervals_ = kMaxBackoffIntervals;
    backoff_intervals_ =
        std::exchange(next_backoff_intervals_, std::min(2 * next_backoff_intervals_, kMaxBackoffIntervals));
  } else if (Clock::now() > sample_end_) {
    next_backoff_intervals_ = std::max(next_backoff_intervals_ / 2, 1);
    start_sample();
  }
}

bool NetworkEvents::poll_descriptors(std::chrono::nanoseconds timeout) {
  const timespec limit{timeout.count() / std::nano::den, timeout.count() % std::nano::den};
  if (ppoll(epoll_sets_.data(), epoll_sets_.size(), &limit, nullptr) <= 0) return false;
  std::erase_if(epoll_sets_, [](const pollfd& set) { return (set.revents & POLLNVAL) != 0; });
  return true;
}

void NetworkEvents::sleep_without_polling() {
  std::this_thread::sleep_for(interval_);
  if (!has_undrained_set_ && backoff_intervals_ % kBackoffIntervalsPerCheck == 1 && has_stale_event()) {
    serving_end_ = Clock::now() + kServingIntervals * interval_;
    backoff_intervals_ = 1;
  }
  if (--backoff_intervals_ == 0) start_sample();
}

/// Returns true if an epoll set stays readable for kStaleEventAge with no new event, which means that the program is
/// not polling MPI.
bool NetworkEvents::has_stale_event() {
  if (!arrivals_ || !poll_descriptors({})) return false;
  const auto watch_sets = [&](int change) {
    epoll_event edges{.events = EPOLLIN | EPOLLET, .data = {}};
    for (const pollfd& set : epoll_sets_) epoll_ctl(arrivals_.get(), change, set.fd, &edges);
  };
  const auto any_arrived = [&] {
    int count = 0;
    for (epoll_event event{}; count < std::ssize(epoll_sets_) && epoll_wait(arrivals_.get(), &event, 1, 0) > 0;)
      ++count;
    return count != 0;
  };
  watch_sets(EPOLL_CTL_ADD);  // Temporary, since it slows every message.
  any_arrived();
  std::this_thread::sleep_for(kStaleEventAge);
  const bool is_stale = poll_descriptors({}) && !any_arrived();
  watch_sets(EPOLL_CTL_DEL);
  return is_stale;
}

void NetworkEvents::start_sample() {
  wake_up_count_ = 0;
  initial_switch_count_ = get_voluntary_switch_count();
  sample_end_ = Clock::now() + interval_;
}

}  // namespace fletch
