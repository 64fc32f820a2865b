#pragma once

#include <cstddef>
#include <vector>

#include "dart-base/src/shm/fragment_exchange.hpp"
#include "dart-base/src/shm/workspace_pool.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/memory/heap.hpp"
#include "dart-mpi/src/memory/node_memory.hpp"

namespace fletch {

/// This unit's WorkspacePool. The preallocated workspaces lie beside those of the node's other units, and further ones
/// in `heap`.
class BulkWorkspaces {
 public:
  BulkWorkspaces(const Job& job, const NodeMemory& memory, Heap& heap)
      : memory_(memory),
        heap_(heap),
        unit_count_(static_cast<int>(job.node_map().local_peers().size())),
        local_rank_(job.node_map().local_rank(job.me())),
        pool_({memory.get_mapped_range(), memory.get_workspace_offsets()}, local_rank_,
              FragmentExchange::get_workspace_bytes(unit_count_),
              [this](std::size_t bytes) { return allocate(bytes); }) {}

  WorkspacePool& pool() { return pool_; }

 private:
  static constexpr std::size_t kSlotBytes = NodeMemory::kWorkspaceBytesPerUnit / WorkspacePool::kPreallocatedCount;
  static_assert(kSlotBytes % alignof(WorkspaceHeader) == 0);

  std::byte* allocate(std::size_t bytes) {
    if (used_slot_count_ < WorkspacePool::kPreallocatedCount && bytes <= kSlotBytes) {
      // Ordered by slot and then by unit, since most programs use only the first two slots.
      return memory_.get_area(unit_count_) + (used_slot_count_++ * unit_count_ + local_rank_) * kSlotBytes;
    }
    return allocations_.emplace_back(heap_.allocate({.size = bytes, .alignment = alignof(WorkspaceHeader)})).data();
  }

  const NodeMemory& memory_;
  Heap& heap_;
  int unit_count_;
  int local_rank_;
  int used_slot_count_ = 0;
  std::vector<Heap::Allocation> allocations_;
  WorkspacePool pool_;
};

}  // namespace fletch
