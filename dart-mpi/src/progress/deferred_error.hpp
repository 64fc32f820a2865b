#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "dart-base/src/sync/spin_lock.hpp"

namespace fletch {

/// Holds the first error of background work until a call that completes that work reports it. Thread-safe.
class DeferredError {
 public:
  /// Call in a `catch` block.
  void store_current_exception() noexcept {
    const std::scoped_lock guard(lock_);
    if (!error_) error_ = std::current_exception();
    is_set_.store(true, std::memory_order_relaxed);
  }

  /// Removes and returns the stored error, or null.
  std::exception_ptr take() noexcept {
    if (!is_set_.load(std::memory_order_relaxed)) return nullptr;
    const std::scoped_lock guard(lock_);
    is_set_.store(false, std::memory_order_relaxed);
    return std::exchange(error_, nullptr);
  }

  void rethrow_if_set() {
    if (const std::exception_ptr error = take()) std::rethrow_exception(error);
  }

 private:
  std::atomic<bool> is_set_{false};
  SpinLock lock_;
  std::exception_ptr error_;
};

}  // namespace fletch
