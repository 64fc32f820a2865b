#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>

#include "dart-base/src/allocator/free_list_cache.hpp"
#include "dart-base/src/os/memory_checker.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-base/src/util/flat_hash_map.hpp"
#include "dart-mpi/src/memory/heap.hpp"
#include "dart-mpi/src/memory/node_memory.hpp"

namespace fletch {

/// The heap of dart_memalloc. Metadata is kept out of band, so freeing a block does not change its contents.
class LocalHeap {
 public:
  LocalHeap(NodeMemory& memory, Heap& team_heap)
      : heap_(memory.get_local_heap_range(), memory.capacity_source(), memory.quota()), team_heap_(team_heap) {
    heap_.set_sibling(&team_heap_);
    team_heap_.set_sibling(&heap_);
  }
  ~LocalHeap() { team_heap_.set_sibling(nullptr); }

  Heap& heap() { return heap_; }

  std::size_t allocate(std::size_t bytes) {
    const std::size_t size = round_up(std::max<std::size_t>(bytes + redzone_bytes_, 1), kAlignment);
    std::size_t offset = 0;
    const auto record_block = [&](Heap::Allocation&& block) {
      offset = block.offset();
      if (redzone_bytes_ != 0) [[unlikely]]
        block.set_redzone({bytes, size});
      live_blocks_.insert(offset, std::move(block));
    };
    const std::scoped_lock guard(lock_);
    if (!free_lists_.try_take_block(size, record_block)) record_block(allocate_block(size));
    return offset;
  }

  void release(std::size_t offset) {
    std::unique_lock guard(lock_);
    auto block = live_blocks_.extract(offset);
    if (!block) fail(DART_ERR_INVAL, "offset {} is not the start of a live block", offset);
    free_lists_.try_insert_block(block->size(), *block);
    guard.unlock();  // Decommitting a large block is slow.
  }

 private:
  static constexpr std::size_t kAlignment = alignof(std::max_align_t);

  [[gnu::noinline]] Heap::Allocation allocate_block(std::size_t size) {
    try {
      return heap_.allocate({.size = size, .alignment = kAlignment});
    } catch (const Error&) {
      free_lists_.clear();  // The cached blocks may be what exhausts the heap.
      return heap_.allocate({.size = size, .alignment = kAlignment});
    }
  }

  Heap heap_;
  Heap& team_heap_;
  std::size_t redzone_bytes_ = is_memory_checker_active() ? 2 * kAlignment : 0;
  BiasedSpinLock lock_;
  FlatHashMap<Heap::Allocation> live_blocks_;
  FreeListCache<Heap::Allocation> free_lists_;
};

}  // namespace fletch
