#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <optional>
#include <span>

#include "dart-base/src/allocator/memory_quota.hpp"
#include "dart-base/src/shm/node_atomics.hpp"
#include "dart-base/src/shm/node_lock.hpp"
#include "dart-mpi/src/transport/node_mapping.hpp"

namespace fletch {

/// The layout of the node's shared memory: a header, then one area for each unit, alike in the whole job:
///
///     | local heap | team heap |
class NodeMemory {
 public:
  /// Collective.
  explicit NodeMemory(Job& job);
  ~NodeMemory();

  [[nodiscard]] std::byte* base() const { return mapping_->data(); }
  [[nodiscard]] std::size_t stride() const { return local_capacity_ + heap_capacity_; }
  [[nodiscard]] std::byte* get_area(int local_rank) const { return base() + kHeaderBytes + local_rank * stride(); }
  [[nodiscard]] std::byte* own_area() const { return own_area_; }

  // Offsets within an area.
  [[nodiscard]] static std::size_t local_heap_start() { return 0; }
  [[nodiscard]] std::size_t team_heap_start() const { return local_capacity_; }
  [[nodiscard]] std::size_t heap_capacity() const { return heap_capacity_; }

  [[nodiscard]] std::span<std::byte> get_local_heap_range() const {
    return {own_area_ + local_heap_start(), local_capacity_};
  }
  [[nodiscard]] std::span<std::byte> get_team_heap_range() const {
    return {own_area_ + team_heap_start(), heap_capacity_};
  }
  /// `heap_capacity()` is the team heap's. Where addresses are scarce the local heap is smaller, and the offsets of
  /// dart_memalloc continue into the team heap.
  [[nodiscard]] std::size_t local_heap_capacity() const { return local_capacity_; }
  [[nodiscard]] bool can_local_heap_overflow() const { return local_capacity_ < heap_capacity_; }
  [[nodiscard]] std::size_t get_local_segment_size() const {
    return local_capacity_ + (can_local_heap_overflow() ? heap_capacity_ : 0);
  }
  /// What limits the heaps' capacity, for error messages.
  [[nodiscard]] const char* capacity_source() const { return capacity_source_; }

  /// The workspaces of large collectives follow the areas. They are adjacent, so that they share page tables.
  static constexpr std::size_t kWorkspaceBytesPerUnit = 1792 * kKiB;
  [[nodiscard]] std::span<std::byte> get_mapped_range() const { return {base(), mapping_->size()}; }
  /// By local rank, for WorkspaceDirectory.
  [[nodiscard]] std::span<std::ptrdiff_t> get_workspace_offsets() const { return header().workspace_offsets; }

  [[nodiscard]] NodeLock::WaitingArray& get_lock_waiters() const { return header().lock_waiters; }
  NodeAtomics& atomics() { return *atomics_; }
  /// For segments without an AtomicsState of their own.
  [[nodiscard]] AtomicsState& get_common_atomics_state() const { return header().atomics_state; }

  MemoryQuota& quota() { return *quota_; }
  [[nodiscard]] std::size_t limit() const { return quota_->environment().limit.bytes; }
  [[nodiscard]] bool can_pin_pages() const { return quota_->can_pin_pages(); }
  /// Call before this unit's MPI can get an address in another unit's heap.
  void record_peer_access() { quota_->record_peer_access(); }

 private:
  static constexpr std::size_t kMaxUnitsPerNode = 8192;

  struct Header {
    std::array<std::ptrdiff_t, kMaxUnitsPerNode> workspace_offsets;
    AtomicStripes stripes;
    NodeLock::WaitingArray lock_waiters;
    alignas(2 * kCacheLine) AtomicsState atomics_state;
    alignas(2 * kCacheLine) MemoryQuota::SharedState quota;
    std::array<RevocableBias::EpochCounter, kMaxUnitsPerNode> epoch_counters;
  };

  static constexpr std::size_t kHeaderBytes = round_up(sizeof(Header), NodeMapping::kAlignment);

  [[nodiscard]] Header& header() const { return *header_; }
  void map_areas(Job& job, const MemoryLimit& memory_limit);

  const char* capacity_source_ = "";
  std::size_t local_capacity_ = 0;
  std::size_t heap_capacity_ = 0;
  std::optional<NodeMapping> mapping_;
  Header* header_ = nullptr;
  std::byte* own_area_ = nullptr;
  std::optional<MemoryQuota> quota_;
  std::optional<NodeAtomics> atomics_;
};

}  // namespace fletch
