#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/memory/node_memory.hpp"

namespace fletch {

struct Segment;

/// The heap that holds a part of a registration. Members exchange it as raw bytes.
struct HeapAlias {
  std::int32_t unit = -1;  // The global id of the heap's owner; -1 for private memory.
  std::uint32_t is_team_heap = 0;
  std::uint64_t state_offset = 0;  // Of the allocation's AtomicsState in the node's mapping; 0 if atomics use MPI.

  [[nodiscard]] std::size_t get_heap_start(const NodeMemory& memory) const {
    return is_team_heap != 0 ? memory.team_heap_start() : NodeMemory::local_heap_start();
  }
  [[nodiscard]] AtomicsState* get_atomics_state(const NodeMemory& memory) const {
    return state_offset != 0 ? reinterpret_cast<AtomicsState*>(memory.base() + state_offset) : nullptr;
  }
};

/// Finds the allocation of a single-node team that contains an address.
class AllocationIndex {
  using Segments = std::multimap<const std::byte*, const Segment*>;  // By the address of this unit's part.

 public:
  /// A segment's node in the index. The destructor removes it.
  class Entry {
   public:
    Entry() = default;
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    /// Allocates the node, so that `insert` cannot fail.
    void reserve();

   private:
    friend class AllocationIndex;

    AllocationIndex* index_ = nullptr;
    Segments::node_type node_;
    Segments::iterator position_;
  };

  /// `segment` is mapped, and its `index_entry` is reserved.
  void insert(Segment& segment) noexcept;

  /// Null if no indexed allocation contains `address`. The search is linear for a local peer's address.
  AtomicsState* find_atomics_state(const std::byte* address, bool is_own_address);

 private:
  BiasedSpinLock lock_;
  Segments segments_;
};

}  // namespace fletch
