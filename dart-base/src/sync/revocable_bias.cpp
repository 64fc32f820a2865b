#include "dart-base/src/sync/revocable_bias.hpp"

#include "dart-base/src/os/membarrier.hpp"
#include "dart-base/src/sync/backoff.hpp"

namespace fletch {

void RevocableBias::revoke_bias_slow_path(std::span<const EpochCounter> epoch_counters) {
  State expected = State::kUnbiased;
  if (state_.compare_exchange_strong(expected, State::kRevoked) || expected == State::kRevoked) return;
  expected = State::kBiased;
  state_.compare_exchange_strong(expected, State::kRevoking);
  if (!epoch_counters.empty()) {
    // After the barrier, a thread that read kBiased has a visibly odd counter, or has left the fast path.
    run_global_membarrier();
    for (const EpochCounter& epoch_counter : epoch_counters) {
      const std::uint64_t count = epoch_counter.count.load(std::memory_order_acquire);
      if (count % 2 != 0) yield_until([&] { return epoch_counter.count.load(std::memory_order_acquire) != count; });
    }
  }
  state_.store(State::kRevoked, std::memory_order_release);
}

}  // namespace fletch
