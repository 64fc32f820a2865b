#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dart-base/src/topology/local_rank_list.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// The flags at the start of a workspace; its data follows. Only the owner writes them. Counters are two cache lines
/// apart, because processors prefetch lines in pairs.
struct alignas(4 * kKiB) WorkspaceHeader {
  static constexpr std::ptrdiff_t kNoOffset = -1;
  static constexpr std::uint64_t kFinished = UINT64_MAX;
  static constexpr int kMaxTreeLevels = 5;
  static constexpr std::size_t kMaxSlots = 64;

  /// Announces that an operand or a partial result of one fragment is at `offset` in the node's memory.
  struct alignas(kCacheLine) FragmentFlag {
    std::atomic<std::uint64_t> sequence_number;
    std::ptrdiff_t offset;
    bool is_writable;
  };

  std::atomic<std::uint64_t> key;           // The collective that last acquired this workspace, or 0.
  std::atomic<std::ptrdiff_t> next_offset;  // The owner's next workspace.
  std::atomic<std::uint64_t> produced;
  std::ptrdiff_t source_offset;         // If set, readers copy from there instead of from the ring.
  std::uint64_t first_sequence_number;  // Of the current collective's flags.
  std::uint64_t end_sequence_number;

  alignas(2 * kCacheLine) std::atomic<std::uint64_t> consumed;  // kFinished once the owner reads no peer's data.
  alignas(2 * kCacheLine) std::atomic<std::uint64_t> consumed_carry;
  alignas(2 * kCacheLine) std::array<std::array<FragmentFlag, kMaxSlots>, kMaxTreeLevels + 1> flags;

  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

/// The node's shared memory, which each process maps at a different address, and each unit's list of workspaces in it.
struct WorkspaceDirectory {
  std::span<std::byte> memory;
  std::span<std::ptrdiff_t> first_offsets;  // By local rank.

  /// The workspace of `local_rank` that has `key`, or else its last one.
  [[nodiscard]] WorkspaceHeader& get_header(int local_rank, std::uint64_t key) const {
    for (std::ptrdiff_t offset = first_offsets[local_rank];;) {
      auto& header = *reinterpret_cast<WorkspaceHeader*>(memory.data() + offset);
      if (header.key.load(std::memory_order_acquire) == key) return header;
      offset = header.next_offset.load(std::memory_order_acquire);
      if (offset == WorkspaceHeader::kNoOffset) return header;
    }
  }

  /// The workspace of `local_rank` that has `key`, or null.
  [[nodiscard]] WorkspaceHeader* find_header(int local_rank, std::uint64_t key) const {
    WorkspaceHeader& header = get_header(local_rank, key);
    return header.key.load(std::memory_order_acquire) == key ? &header : nullptr;
  }
};

/// One member's shared memory for one large collective, and its view of the workspaces of the node's other members.
///
/// A member acquires its workspace, runs a synchronizing collective, and only then reads the others. The protocols on
/// top of it (fragment_*.hpp) never block: `advance()` returns whether it made progress, until `is_done()`.
class Workspace {
 public:
  /// The data starts with a ring buffer, small enough to stay in the caches.
  static constexpr std::size_t kRingBytes = 256 * kKiB;
  static constexpr std::size_t kMinFragmentBytes = 4 * kKiB;
  static constexpr std::size_t kMaxFragmentBytes = 32 * kKiB;

  Workspace(const WorkspaceDirectory& directory, const LocalRankList& members, int my_index, std::uint64_t key,
            WorkspaceHeader& own)
      : directory_(directory), members_(members), my_index_(my_index), key_(key), own_(own) {}

  [[nodiscard]] int size() const { return members_.size(); }
  [[nodiscard]] int my_index() const { return my_index_; }
  [[nodiscard]] WorkspaceHeader& own() const { return own_; }

  /// Also records `index` as the member that a stalled protocol waits for.
  WorkspaceHeader& get_peer(int index) {
    awaited_index_ = index;
    WorkspaceHeader& header = directory_.get_header(members_[index].local_rank, key_);
    FLETCH_ASSERT(header.key.load(std::memory_order_relaxed) == key_);
    return header;
  }
  [[nodiscard]] int awaited_index() const { return awaited_index_; }

  [[nodiscard]] std::byte* to_address(std::ptrdiff_t offset) const { return directory_.memory.data() + offset; }
  [[nodiscard]] std::ptrdiff_t to_offset(const std::byte* address) const { return address - directory_.memory.data(); }
  /// The offset of `block` if the node's other members can access it directly, and otherwise kNoOffset.
  [[nodiscard]] std::ptrdiff_t find_offset(std::span<const std::byte> block) const {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(block.data()) - reinterpret_cast<std::uintptr_t>(directory_.memory.data());
    const bool is_shared = offset < directory_.memory.size() && block.size() <= directory_.memory.size() - offset;
    return is_shared ? static_cast<std::ptrdiff_t>(offset) : WorkspaceHeader::kNoOffset;
  }

  /// Tells the other members that this one has read all that it needs.
  void finish() const {
    own_.consumed_carry.store(WorkspaceHeader::kFinished, std::memory_order_release);
    own_.consumed.store(WorkspaceHeader::kFinished, std::memory_order_release);
  }

 private:
  const WorkspaceDirectory& directory_;
  const LocalRankList& members_;
  int my_index_;
  int awaited_index_ = 0;
  std::uint64_t key_;
  WorkspaceHeader& own_;
};

/// The minimum of one counter over the other members in [first_index, end_index). It reads their cache lines only when
/// the last minimum is too low, and a stalled poll reads one line.
class CounterMinimum {
 public:
  using Counter = std::atomic<std::uint64_t> WorkspaceHeader::*;

  CounterMinimum(Counter counter, int first_index, int end_index)
      : counter_(counter), first_index_(first_index), end_index_(end_index), index_(first_index) {}

  /// `threshold` must not decrease between calls.
  bool has_reached(Workspace& workspace, std::uint64_t threshold) {
    while (minimum_ < threshold) {
      for (; index_ < end_index_; ++index_) {
        if (index_ == workspace.my_index()) continue;
        const std::uint64_t value = (workspace.get_peer(index_).*counter_).load(std::memory_order_acquire);
        if (value < threshold) return false;
        partial_minimum_ = std::min(partial_minimum_, value);
      }
      minimum_ = partial_minimum_;
      partial_minimum_ = UINT64_MAX;
      index_ = first_index_;
    }
    return true;
  }

 private:
  Counter counter_;
  int first_index_;
  int end_index_;
  int index_;
  std::uint64_t minimum_ = 0;
  std::uint64_t partial_minimum_ = UINT64_MAX;
};

/// The fragments of a reduction or scan, which hold whole elements, and their slots in the ring.
struct FragmentLayout {
  static constexpr std::size_t kMinSlots = 4;

  FragmentLayout(std::size_t bytes, std::size_t granularity_bytes, int member_count) : total_bytes(bytes) {
    // Each member needs several fragments in flight, so more members get smaller fragments.
    const std::size_t share = std::min(Workspace::kRingBytes / 4, bytes / 2) / std::min(member_count, 16);
    const std::size_t preferred_bytes =
        std::clamp(round_down(share, kKiB), Workspace::kMinFragmentBytes, Workspace::kMaxFragmentBytes);
    fragment_bytes = divide_up(preferred_bytes, granularity_bytes) * granularity_bytes;
    fragment_count = divide_up(bytes, fragment_bytes);
    slot_count = std::max(Workspace::kRingBytes / fragment_bytes, kMinSlots);
  }

  [[nodiscard]] std::size_t get_workspace_bytes() const { return slot_count * fragment_bytes; }
  [[nodiscard]] std::size_t get_offset(std::size_t fragment) const { return fragment * fragment_bytes; }
  [[nodiscard]] std::size_t get_size(std::size_t fragment) const {
    return std::min(fragment_bytes, total_bytes - get_offset(fragment));
  }

  std::size_t total_bytes;
  std::size_t fragment_bytes;
  std::size_t fragment_count;
  std::size_t slot_count;
};

}  // namespace fletch
