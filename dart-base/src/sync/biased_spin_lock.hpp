#pragma once

#include <span>

#include "dart-base/src/sync/revocable_bias.hpp"
#include "dart-base/src/sync/spin_lock.hpp"

namespace fletch {

/// A spin lock between the threads of one process. The bias is process-wide: until a second thread acquires any
/// BiasedSpinLock, the bias owner acquires all of them without an atomic instruction.
class BiasedSpinLock {
 public:
  /// Makes the calling thread the bias owner if `enable`, and otherwise clears the owner. No other thread may use any
  /// BiasedSpinLock meanwhile.
  static void bias_to_this_thread(bool enable) {
    bias_owner.thread = enable ? get_thread_token() : nullptr;
    bias_owner.bias.restore_bias();
  }

  [[gnu::always_inline]] bool try_lock() {
    bool acquired = false;
    if (bias_owner.thread == get_thread_token() && bias_owner.bias.try_fast_path(bias_owner.epoch_counter, [&] {
          acquired = lock_.try_lock_nonatomic();
        })) [[likely]] {
      return acquired;
    }
    bias_owner.bias.revoke_bias({&bias_owner.epoch_counter, bias_owner.thread != nullptr ? 1U : 0U});
    return lock_.try_lock();
  }

  [[gnu::always_inline]] void lock() {
    while (!try_lock()) lock_.wait_until_unlocked();
  }

  void unlock() { lock_.unlock(); }
  [[nodiscard]] bool spin_until_unlocked() const { return lock_.spin_until_unlocked(); }
  void wait_until_unlocked() const { lock_.wait_until_unlocked(); }

 private:
  struct BiasOwner {
    const void* thread;
    RevocableBias bias;
    RevocableBias::EpochCounter epoch_counter;
  };
  static inline constinit BiasOwner bias_owner{};

  SpinLock lock_;
};

}  // namespace fletch
