#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dart-base/src/shm/collective_descriptor.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

/// The calls that a member has made on a team since the last synchronizing step, which starts an epoch. Nobody has
/// compared them yet. They are kept in shared memory, where a stalled peer can read them without this member's help.
class CallHistory {
 public:
  using Word = std::atomic<std::uint64_t>;

  static constexpr std::size_t kMaxBytes = 4 * kKiB;

  /// A copy of a member's history. It is plain data, and is also sent to other nodes.
  class Snapshot {
   public:
    /// Thread-safe against the owner's updates. `words` is the memory of a CallHistory.
    void read(std::span<const Word> words) noexcept;

    /// The calls that the member had completed in `epoch`; empty if it was in another one.
    [[nodiscard]] std::optional<std::uint64_t> get_call_count(std::uint64_t epoch) const;
    /// The completed calls of `epoch`, followed by the synchronizing one that was under way, if any.
    [[nodiscard]] std::span<const CollectiveDescriptor> get_calls(std::uint64_t epoch) const;
    [[nodiscard]] const ArgumentCheckResult* find_failure(std::uint64_t epoch) const;
    [[nodiscard]] bool is_failure_permanent() const { return (state_ & kPermanent) != 0; }

   private:
    std::uint64_t state_ = 0;
    std::uint64_t stored_count_ = 0;
    ArgumentCheckResult failure_;
    std::array<CollectiveDescriptor, kMaxBytes / sizeof(CollectiveDescriptor)> calls_;
  };

  /// A history without memory counts epochs only.
  CallHistory(std::span<Word> words, std::uint64_t epoch)
      : words_(words.data()), capacity_(get_capacity(words)), epoch_(epoch) {}

  [[nodiscard]] bool is_enabled() const { return capacity_ != 0; }
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  [[nodiscard]] std::uint64_t call_count() const { return call_count_; }
  /// Whether the next call must synchronize. The last entry is reserved for it.
  [[nodiscard]] bool is_full() const { return call_count_ + 1 >= capacity_; }
  /// A hash of the recorded calls, and 0 without any.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  /// Marks the data of the last recorded call. It differs from the stamps of all earlier calls on this team id.
  [[nodiscard]] std::uint64_t get_stamp() const { return digest_ ^ (epoch_ * 0x9e3779b97f4a7c15); }

  /// Makes the digest of the first epoch depend on `seed`.
  void seed_digest(std::uint64_t seed) { digest_ = seed; }

  /// Adds a call that does not synchronize, or whose synchronizing step was abandoned.
  void record_call(const CollectiveDescriptor& descriptor) noexcept {
    store_entry(descriptor);
    digest_ = descriptor.compute_hash(digest_);
    ++call_count_;
    publish_state(0);
  }

  /// Shows that this member is in a synchronizing step for `descriptor`.
  void record_step(const CollectiveDescriptor& descriptor) noexcept {
    store_entry(descriptor);
    publish_state(kInStep);
  }

  /// Call after a synchronizing step. The shared memory changes only with the next call.
  void start_epoch() noexcept {
    ++epoch_;
    call_count_ = digest_ = flags_ = 0;
  }

  /// Publishes a mismatch that this member has found, so that those that wait for it fail too.
  /// A permanent one is a mismatch in the team's creation.
  void record_failure(const ArgumentCheckResult& failure, bool is_permanent = false) noexcept;
  [[nodiscard]] bool has_failed() const { return flags_ != 0; }
  /// Requires `has_failed()`.
  [[nodiscard]] ArgumentCheckResult get_failure() const noexcept;

  /// Entry `index` of this epoch. The last entry stands for those beyond the capacity.
  [[nodiscard]] CollectiveDescriptor get_call(std::uint64_t index) const noexcept;

  /// The first of this member's first `count` entries that differs on `peer_unit`, or else that unit's own failure.
  [[nodiscard]] std::optional<ArgumentCheckResult> find_mismatch(std::uint64_t count, int own_unit,
                                                                 const Snapshot& peer, int peer_unit) const noexcept;

 private:
  using EntryWords = std::array<std::uint64_t, sizeof(CollectiveDescriptor) / sizeof(Word)>;

  // Word 0 is the state: the call count, three flags and the epoch. The entries follow, and the failure comes last.
  static constexpr std::uint64_t kMaxCount = 0xffff;
  static constexpr std::uint64_t kInStep = 1 << 16;
  static constexpr std::uint64_t kFailed = 1 << 17;
  static constexpr std::uint64_t kPermanent = 1 << 18;
  static constexpr int kEpochShift = 19;
  static constexpr std::size_t kFailureWords = sizeof(ArgumentCheckResult) / sizeof(Word);

  static constexpr std::size_t get_entry_word(std::size_t index) { return 1 + 2 * index; }
  static std::uint32_t get_capacity(std::span<const Word> words) {
    return words.empty() ? 0 : static_cast<std::uint32_t>((words.size() - 1 - kFailureWords) / 2);
  }

  void publish_state(std::uint64_t in_step) noexcept {
    words_[0].store(epoch_ << kEpochShift | flags_ | in_step | std::min(call_count_, kMaxCount),
                    std::memory_order_release);
  }

  void store_entry(const CollectiveDescriptor& descriptor) noexcept {
    if (call_count_ == 0) publish_state(0);  // Invalidates snapshots of the previous epoch that are being read.
    if (call_count_ >= capacity_) return;
    const auto words = std::bit_cast<EntryWords>(descriptor);
    words_[get_entry_word(call_count_)].store(words[0], std::memory_order_release);
    words_[get_entry_word(call_count_) + 1].store(words[1], std::memory_order_release);
  }

  Word* words_;
  std::uint32_t capacity_;
  std::uint32_t flags_ = 0;
  std::uint64_t epoch_;
  std::uint64_t call_count_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace fletch
