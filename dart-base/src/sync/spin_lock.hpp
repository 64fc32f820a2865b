#pragma once

#include <atomic>
#include <cstdint>

#include "dart-base/src/sync/backoff.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// Tells the core that this is a spin loop.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// A lock for short critical sections that costs one atomic operation. All-zero memory is the unlocked state, so it
/// also works between processes.
class SpinLock {
 public:
  bool try_lock() { return locked_.exchange(1, std::memory_order_seq_cst) == 0; }

  /// Requires that no other thread tries to lock concurrently.
  bool try_lock_nonatomic() {
    if (locked_.load(std::memory_order_acquire) != 0) return false;
    locked_.store(1, std::memory_order_relaxed);
    return true;
  }

  void lock() {
    while (!try_lock()) wait_until_unlocked();
  }

  void unlock() {
    FLETCH_ASSERT(locked_.load(std::memory_order_relaxed) != 0);
    locked_.store(0, std::memory_order_release);
  }

  [[nodiscard]] bool is_locked() const { return locked_.load(std::memory_order_seq_cst) != 0; }

  /// Spins for about the length of a short critical section. Returns whether the lock was seen unlocked.
  [[nodiscard]] bool spin_until_unlocked() const {
    constexpr int kSpinsBeforeYield = 200;
    for (int spins = 0; spins < kSpinsBeforeYield; ++spins) {
      if (!is_locked()) return true;
      cpu_relax();
    }
    return false;
  }

  [[gnu::noinline]] void wait_until_unlocked() const {
    if (!spin_until_unlocked()) yield_until([this] { return !is_locked(); });
  }

 private:
  std::atomic<std::uint32_t> locked_{0};
};

}  // namespace fletch
