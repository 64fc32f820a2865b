#pragma once

#include <dash/dart/if/dart_globmem.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "dart-base/src/allocator/extent_table.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/memory/allocation_index.hpp"
#include "dart-mpi/src/memory/heap.hpp"
#include "dart-mpi/src/memory/window_arena.hpp"
#include "dart-mpi/src/transport/region_registry.hpp"

namespace fletch {

/// Memory that a team can name: one part on each member.
struct Segment {
  enum class Kind : std::uint8_t { kLocalHeap, kAllocation, kPool, kRegistration };

  struct Mapped {
    std::byte* base = nullptr;
    std::size_t size = 0;
  };

  // The fast path to parts that this unit can load and store. Rank `first_mapped + i`, for i < `mapped_count`, starts
  // at `mapped[i & mapped_mask].base + i * mapped_step`, so equal parts at a constant stride need a single entry.
  std::uint32_t first_mapped = 0;
  std::uint32_t mapped_count = 0;
  std::uint32_t mapped_mask = 0;
  Kind kind = Kind::kAllocation;
  std::atomic<std::uint16_t> flags{0};
  std::size_t mapped_step = 0;
  /// Non-null if atomics use the CPU, which requires that no other node accesses the segment. Otherwise they use MPI.
  AtomicsState* atomics_state = nullptr;
  std::uint64_t first_offset = 0;  // The offset, in a global pointer, of each part's first byte.
  const Mapped* mapped = &first_part;
  Mapped first_part;

  Mapped own;

  /// Parts start at `heap_start + start` in their unit's area; those of a registration start at an address.
  ExtentTable parts;
  std::size_t heap_start = 0;
  const HeapRoute* route = nullptr;
  WindowArena* arena = nullptr;  // Null unless the parts are under a window of the team.

  std::vector<Mapped> mapped_storage;
  Heap::Allocation allocation;
  std::optional<RegionRegistry::Attachment> attachment;
  /// By rank, for a registration of which some part is in a heap. Otherwise empty.
  std::vector<HeapAlias> heap_aliases;
  std::vector<const HeapRoute*> alias_routes;
  AllocationIndex::Entry index_entry;

  /// An offset below `first_offset` wraps around, so it is out of bounds.
  [[nodiscard]] std::uint64_t get_part_offset(dart_gptr_t pointer) const {
    return pointer.addr_or_offs.offset - first_offset;
  }
};

/// A team's segments by id. Lookups take no lock, and may run while another thread adds or removes others.
class SegmentTable {
 public:
  SegmentTable() = default;
  SegmentTable(const SegmentTable&) = delete;
  SegmentTable& operator=(const SegmentTable&) = delete;
  ~SegmentTable();

  [[nodiscard]] Segment* find(std::int16_t id) const {
    const std::uint32_t index = get_index(id);
    if (index >= capacity_.load(std::memory_order_acquire)) return nullptr;
    return slots_.load(std::memory_order_acquire)[index].load(std::memory_order_acquire);
  }

  /// Allocates what `add` and `remove` need for `id`, so that those cannot fail.
  void reserve(std::int16_t id);
  void add(std::int16_t id, std::unique_ptr<Segment> segment);
  std::unique_ptr<Segment> remove(std::int16_t id);

  // Allocation and free are collective, so all members compute the same id without communication.
  [[nodiscard]] std::int16_t get_next_allocation_id() const;
  [[nodiscard]] bool has_allocations() const { return highest_id_ > std::ssize(freed_ids_); }

  WindowArenas window_arenas;  // In order of creation, which is equal on all members.

 private:
  using Entry = std::atomic<Segment*>;

  /// Interleaves allocations and registrations: 0, -1, 1, -2, ...
  static std::uint32_t get_index(std::int32_t id) { return static_cast<std::uint32_t>((id * 2) ^ (id >> 31)); }

  std::atomic<std::uint32_t> capacity_{0};
  BiasedSpinLock lock_;
  std::atomic<Entry*> slots_{nullptr};
  std::vector<std::vector<Entry>> generations_;  // Old tables are kept for concurrent readers.
  std::vector<std::int16_t> freed_ids_;
  int highest_id_ = 0;
};

}  // namespace fletch
