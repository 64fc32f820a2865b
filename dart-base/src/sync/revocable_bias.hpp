#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// A value that differs between all live threads, and costs no call.
inline const void* get_thread_token() {
  static constinit thread_local char anchor = 0;
  return &anchor;
}

/// A fence-free fast path that any thread can revoke permanently.
///
/// A thread announces that it is in the fast path with a plain store to its epoch counter. The revoker pays for the
/// fence instead: it calls `membarrier` and waits for each odd counter to change. All-zero memory is the state before
/// `grant_bias`, in which revocation needs no `membarrier`. This also works between processes.
class RevocableBias {
 public:
  /// One for each thread that may take the fast path.
  struct alignas(2 * kCacheLine) EpochCounter {
    std::atomic<std::uint64_t> count;  // Odd while the thread is in `try_fast_path`.
  };

  /// Runs `fast_path`, which must not block, if the bias is granted and not revoked. Returns whether it ran.
  template <typename FastPath>
  [[gnu::always_inline]] bool try_fast_path(EpochCounter& own_counter, FastPath fast_path) const {
    const std::uint64_t count = own_counter.count.load(std::memory_order_relaxed);
    FLETCH_ASSERT(count % 2 == 0);  // Fast paths do not nest, and threads do not share a counter.
    own_counter.count.store(count + 1, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool is_biased = state_.load(std::memory_order_relaxed) == State::kBiased;
    if (is_biased) [[likely]]
      fast_path();
    own_counter.count.store(count + 2, std::memory_order_release);
    return is_biased;
  }

  /// Enables the fast path, unless the bias is already revoked.
  void grant_bias() {
    State expected = State::kUnbiased;
    state_.compare_exchange_strong(expected, State::kBiased);
  }

  /// On return, no fast path is running and none will start.
  void revoke_bias(std::span<const EpochCounter> epoch_counters) {
    if (!is_revoked()) revoke_bias_slow_path(epoch_counters);
  }
  [[nodiscard]] bool is_revoked() const { return state_.load(std::memory_order_acquire) == State::kRevoked; }

  /// No other thread may use the bias, or the data that it guards, meanwhile.
  void restore_bias() { state_.store(State::kBiased, std::memory_order_relaxed); }

 private:
  enum class State : std::uint32_t { kUnbiased, kBiased, kRevoking, kRevoked };

  void revoke_bias_slow_path(std::span<const EpochCounter> epoch_counters);

  std::atomic<State> state_{State::kUnbiased};
};

}  // namespace fletch
