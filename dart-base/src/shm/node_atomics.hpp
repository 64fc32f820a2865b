#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "dart-base/src/datatype/kernels.hpp"
#include "dart-base/src/shm/atomic_stripes.hpp"
#include "dart-base/src/sync/revocable_bias.hpp"

namespace fletch {

/// How the units of a node update one allocation. It is in shared memory, and all zeros at first.
struct AtomicsState {
  RevocableBias bias;
  std::atomic<std::uint32_t> locked_update_count{0};  // Approximate: concurrent increments may be lost.
  std::atomic<bool> is_disabled{false};               // Set once other nodes can update the memory through MPI.
  std::atomic<bool> is_quiescent{false};              // Set once the updates that began before that have ended.
};

/// One unit's atomics on its node's shared memory.
///
/// Bulk updates, and elements that are not aligned words, use plain stores under stripe locks. An update of one aligned
/// word is one CPU instruction, and skips the lock while its allocation's bias holds. The first bulk update revokes the
/// bias permanently.
///
/// Each operation returns false, and has no effect, after `disable`. The caller must then use MPI.
class NodeAtomics {
 public:
  /// An allocation gets its bias after this many single updates. Revoking a bias interrupts every core of the node, so
  /// one that takes a bulk update earlier never gets it.
  static constexpr std::uint32_t kUpdatesBeforeBias = 1024;

  /// `epoch_counters` has one entry for each unit of the node. If `use_bias`, which must be equal on all of them, the
  /// calling thread uses the lock-free fast path; the unit's other threads always take the locks.
  NodeAtomics(AtomicStripes& stripes, std::span<RevocableBias::EpochCounter> epoch_counters, std::size_t local_rank,
              bool use_bias)
      : stripes_(stripes),
        epoch_counters_(epoch_counters.first(use_bias ? epoch_counters.size() : 0)),
        own_counter_(epoch_counters[local_rank]),
        bias_owner_(use_bias ? get_thread_token() : nullptr) {}

  /// Runs `update`, which changes the element at `target`: by atomic instructions if that is a word.
  template <typename Update>
  [[nodiscard, gnu::always_inline]] bool update_one(AtomicsState& state, std::byte* target, std::size_t size,
                                                    Update update) {
    const bool is_word = is_atomic_word(target, size);
    if (is_word && bias_owner_ == get_thread_token() && state.bias.try_fast_path(own_counter_, update)) [[likely]]
      return true;
    if (!state.bias.is_revoked()) update_bias(state, is_word);
    std::unique_lock guard(stripes_.get_lock(target));
    if (state.is_disabled) {
      guard.unlock();
      return reject_when_quiescent(state);
    }
    update();
    if (!is_word) std::atomic_thread_fence(std::memory_order_seq_cst);  // As the atomic instructions imply.
    return true;
  }

  [[nodiscard]] bool fetch(AtomicsState& state, const Kernel& kernel, std::byte* target, std::size_t size,
                           const void* value, void* result) {
    return update_one(state, target, size, [&] { kernel.fetch(target, value, result); });
  }

  /// `size` is the size of an integer type.
  [[nodiscard]] bool compare_and_swap(AtomicsState& state, std::byte* target, std::size_t size, const void* value,
                                      const void* compare, void* result) {
    return update_one(state, target, size, [&] { compare_and_swap_word(target, size, value, compare, result); });
  }

  [[nodiscard]] bool accumulate(AtomicsState& state, const Kernel& kernel, std::byte* target, const std::byte* values,
                                std::size_t count, std::size_t size) {
    if (count != 1) return accumulate_blocks(state, kernel, target, values, {1, count * size, 0, 0}, size, nullptr);
    long double ignored = 0;
    return fetch(state, kernel, target, size, values, &ignored);
  }

  [[nodiscard]] bool accumulate_blocks(AtomicsState& state, const Kernel& kernel, std::byte* target,
                                       const std::byte* values, const UniformBlocks& blocks, std::size_t size,
                                       const void* user_data) {
    state.bias.revoke_bias(epoch_counters_);
    return stripes_.accumulate(kernel, target, values, blocks, size, user_data, state.is_disabled) ||
           reject_when_quiescent(state);
  }

  [[nodiscard]] bool read(const AtomicsState& state, const std::byte* target, std::size_t size, void* result) {
    if (state.is_disabled) return reject_when_quiescent(state);
    stripes_.read(target, size, result);
    return true;
  }

  /// On return, no unit is updating the allocation with the CPU, and none will again.
  void disable(AtomicsState& state) {
    if (state.is_quiescent) return;
    state.bias.revoke_bias(epoch_counters_);
    state.is_disabled = true;
    stripes_.wait_for_running_updates();
    state.is_quiescent = true;
  }

 private:
  /// Returns false. MPI's atomics take no stripe lock, so they must not start while a bulk update is still running.
  [[gnu::noinline]] static bool reject_when_quiescent(const AtomicsState& state) {
    yield_until([&] { return state.is_quiescent.load(); });
    return false;
  }

  [[gnu::noinline]] void update_bias(AtomicsState& state, bool is_word) {
    if (!is_word) return state.bias.revoke_bias(epoch_counters_);
    if (bias_owner_ != get_thread_token()) return;
    const std::uint32_t count = state.locked_update_count.load(std::memory_order_relaxed) + 1;
    state.locked_update_count.store(count, std::memory_order_relaxed);
    if (count >= kUpdatesBeforeBias) state.bias.grant_bias();
  }

  AtomicStripes& stripes_;
  std::span<RevocableBias::EpochCounter> epoch_counters_;
  RevocableBias::EpochCounter& own_counter_;
  const void* bias_owner_;
};

}  // namespace fletch
