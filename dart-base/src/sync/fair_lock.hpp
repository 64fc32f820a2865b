#pragma once

#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstdint>

#include "dart-base/src/sync/backoff.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// A BiasedSpinLock for critical sections that may last a network round trip. With a plain lock, a polling thread would
/// reacquire it before any other saw it free. So threads that have waited for `kSpinTimeout` join a ticket queue, which
/// `lock` does not bypass. The others do not queue, as each short critical section would then cost a context switch.
class FairLock {
 public:
  [[gnu::always_inline]] void lock() {
    if (pending_waiter_.load(std::memory_order_relaxed) != nullptr || !try_lock_if_no_waiters()) lock_slow_path();
  }

  // The two try-locks are for short critical sections whose callers cannot block. They may bypass the queue.

  /// Spins for the length of another short critical section before it fails.
  bool try_lock() { return lock_.try_lock() || (lock_.spin_until_unlocked() && lock_.try_lock()); }

  /// On failure, registers the caller as `pending_waiter_`, to which the next `lock` yields briefly.
  bool try_lock_or_request() {
    const bool acquired = lock_.try_lock();
    if (!acquired || pending_waiter_.load(std::memory_order_relaxed) == get_thread_token()) {
      pending_waiter_.store(acquired ? nullptr : get_thread_token(), std::memory_order_relaxed);
    }
    return acquired;
  }

  void unlock() { lock_.unlock(); }

  [[nodiscard]] bool has_waiters() const {
    return next_ticket_.load(std::memory_order_relaxed) != serving_ticket_.load(std::memory_order_relaxed);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::microseconds kSpinTimeout{200};
  static constexpr int kMaxYieldsToWaiter = 8;

  [[gnu::always_inline]] bool try_lock_if_no_waiters() { return !has_waiters() && lock_.try_lock(); }

  void yield_to_waiter() {
    for (int yields = 0; yields < kMaxYieldsToWaiter; ++yields) {
      const void* pending_waiter = pending_waiter_.load(std::memory_order_relaxed);
      if (pending_waiter == nullptr) return;
      if (pending_waiter == get_thread_token()) break;
      sched_yield();
    }
    pending_waiter_.store(nullptr, std::memory_order_relaxed);
  }

  [[gnu::noinline]] void lock_slow_path() {
    yield_to_waiter();
    for (const auto deadline = Clock::now() + kSpinTimeout; Clock::now() < deadline;) {
      if (lock_.spin_until_unlocked() && try_lock_if_no_waiters()) return;
      sched_yield();
      if (try_lock_if_no_waiters()) return;
    }
    const std::uint32_t ticket = next_ticket_++;
    yield_until([&] { return serving_ticket_ == ticket; });
    lock_.wait_until_unlocked();
    yield_to_waiter();
    lock_.lock();
    FLETCH_ASSERT(serving_ticket_.load(std::memory_order_relaxed) == ticket);
    ++serving_ticket_;
  }

  BiasedSpinLock lock_;
  std::atomic<std::uint32_t> next_ticket_{0};
  std::atomic<std::uint32_t> serving_ticket_{0};
  std::atomic<const void*> pending_waiter_{nullptr};
};

}  // namespace fletch
