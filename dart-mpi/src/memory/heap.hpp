#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "dart-base/src/allocator/extent_allocator.hpp"
#include "dart-base/src/allocator/memory_quota.hpp"
#include "dart-base/src/allocator/page_tracker.hpp"
#include "dart-base/src/allocator/range_set.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

/// One of a unit's two heaps in the node's shared memory. Thread-safe.
class Heap {
 public:
  struct Request {
    std::size_t size = 0;
    std::size_t alignment = kCacheLine;
    std::optional<int> placement = std::nullopt;  // A NUMA node or DARTX_NUMA_INTERLEAVED; else the default policy.
    std::size_t min_offset = 0;
    bool is_zeroed = false;
    OffsetRange redzone = {};  // Bytes near the block's end in which memory checkers report an access.
  };

  class Arena;

  class Allocation {
   public:
    Allocation() = default;
    Allocation(Allocation&& other) noexcept
        : heap_(std::exchange(other.heap_, nullptr)),
          offset_(other.offset_),
          size_(other.size_),
          arena_(other.arena_),
          placement_(other.placement_) {}
    Allocation& operator=(Allocation&& other) noexcept {
      if (heap_ != nullptr) heap_->release(*this);
      heap_ = std::exchange(other.heap_, nullptr);
      offset_ = other.offset_;
      size_ = other.size_;
      arena_ = other.arena_;
      placement_ = other.placement_;
      return *this;
    }
    ~Allocation() {
      if (heap_ != nullptr) heap_->release(*this);
    }

    [[nodiscard]] std::size_t offset() const { return offset_; }
    [[nodiscard]] std::byte* data() const { return heap_->data() + offset_; }
    [[nodiscard]] std::size_t size() const { return size_; }
    /// Replaces the request's redzone.
    void set_redzone(OffsetRange redzone) const;

   private:
    friend class Heap;

    Heap* heap_ = nullptr;
    std::size_t offset_ = 0;
    std::size_t size_ = 0;
    Arena* arena_ = nullptr;
    std::optional<int> placement_;
  };

  /// Whole pages with one NUMA placement, from which only `try_allocate` takes blocks. It must outlive them.
  class Arena {
   public:
    /// Throws DART_ERR_NOMEM. The pages are charged when they are allocated or pinned.
    Arena(Heap& heap, const Request& request);
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena();

    /// Empty if no free extent fits. Throws DART_ERR_NOMEM over a memory limit. Offsets are those of the heap.
    std::optional<Allocation> try_allocate(const Request& request);

    [[nodiscard]] std::size_t offset() const { return range_.begin; }
    [[nodiscard]] std::byte* data() const { return heap_.data() + range_.begin; }
    [[nodiscard]] std::size_t size() const { return range_.size(); }
    [[nodiscard]] std::optional<int> placement() const { return placement_; }
    [[nodiscard]] bool is_empty() const;

   private:
    friend class Heap;

    Heap& heap_;
    std::optional<int> placement_;
    OffsetRange range_;
    ExtentAllocator extents_;
  };

  using AllocationCallback = std::function<void(std::size_t offset, std::size_t size)>;

  /// `addresses` is untouched shared memory, aligned to a huge page. `capacity_source` names what limits its size.
  Heap(std::span<std::byte> addresses, const char* capacity_source, MemoryQuota& quota);
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  /// Throws DART_ERR_NOMEM. A request of size 0 also gets a unique address.
  Allocation allocate(const Request& request);

  /// Call before MPI may register a range. If the node can pin pages, this charges those of the range for good.
  void commit_for_pinning(std::size_t offset, std::size_t size);

  /// `callback` runs at the end of `allocate`, without the heap's lock, and may throw.
  void set_allocation_callback(AllocationCallback callback) { allocation_callback_ = std::move(callback); }
  /// When memory is short, this heap also decommits the retained pages of `sibling`.
  void set_sibling(Heap* sibling) { sibling_ = sibling; }

  [[nodiscard]] std::byte* data() const { return addresses_.data(); }
  [[nodiscard]] std::size_t capacity() const { return addresses_.size(); }

 private:
  template <typename Action>
  auto run_with_reclaim(Action action);
  std::optional<Allocation> allocate_block(const Request& request, Arena* arena);
  void release(const Allocation& allocation) noexcept;

  // These require the lock.
  OffsetRange reserve_range(const Request& request);
  OffsetRange reserve_placed_range(Request request);
  void release_range(OffsetRange range, std::optional<int> placement);

  std::span<std::byte> addresses_;
  const char* capacity_source_;
  MemoryQuota& quota_;
  bool has_memory_checker_;
  AllocationCallback allocation_callback_;
  Heap* sibling_ = nullptr;

  BiasedSpinLock lock_;
  ExtentAllocator extents_;
  /// By placement, the free ranges whose pages could not be decommitted. Pinned pages cannot migrate either.
  std::map<int, ExtentAllocator> placed_extents_;
  PageTracker pages_;
};

}  // namespace fletch
