#include "dart-mpi/src/memory/heap.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "dart-base/src/os/memory_checker.hpp"
#include "dart-base/src/os/numa.hpp"
#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

std::optional<OffsetRange> take_extent(ExtentAllocator& extents, const Heap::Request& request) {
  const std::size_t size =
      round_up(std::max<std::size_t>(request.size, 1), std::min(request.alignment, get_page_size()));
  const auto offset = request.min_offset == 0 ? extents.allocate(size, request.alignment)
                                              : extents.allocate_from(request.min_offset, size, request.alignment);
  if (!offset) return std::nullopt;
  FLETCH_ASSERT(*offset % request.alignment == 0);
  return OffsetRange{*offset, *offset + size};
}

Heap::Request round_to_page_size(Heap::Request request, std::size_t page_size) {
  request.size = round_up(std::max<std::size_t>(request.size, 1), page_size);
  request.alignment = std::max(request.alignment, page_size);
  return request;
}

/// Zeroes `block` but for `zero_pages`, which thus stay untouched.
void zero_block(std::byte* base, OffsetRange block, std::span<const OffsetRange> zero_pages) {
  for (const OffsetRange pages : zero_pages) {
    if (block.begin < pages.begin) std::memset(base + block.begin, 0, pages.begin - block.begin);
    block.begin = pages.end;
  }
  if (!block.empty()) std::memset(base + block.begin, 0, block.size());
}

}  // namespace

Heap::Heap(std::span<std::byte> addresses, const char* capacity_source, MemoryQuota& quota)
    : addresses_(addresses),
      capacity_source_(capacity_source),
      quota_(quota),
      has_memory_checker_(is_memory_checker_active()),
      extents_(addresses.size()),
      pages_(addresses.data(), extents_, quota) {
  set_numa_policy(addresses_, quota_.environment().default_policy);
}

/// Runs `action` under the lock. If memory is short, decommits the unit's retained pages and runs it again.
template <typename Action>
auto Heap::run_with_reclaim(Action action) {
  try {
    const std::scoped_lock guard(lock_);
    return action();
  } catch (const Error&) {
    for (Heap* heap : {this, sibling_}) {
      if (heap == nullptr) continue;
      const std::scoped_lock guard(heap->lock_);
      heap->pages_.trim(PageTracker::kMinRetainedBytes);
    }
  }
  const std::scoped_lock guard(lock_);
  return action();
}

Heap::Allocation Heap::allocate(const Request& request) {
  Allocation allocation = *allocate_block(request, nullptr);
  if (allocation_callback_) allocation_callback_(allocation.offset_, allocation.size_);
  return allocation;
}

std::optional<Heap::Allocation> Heap::allocate_block(const Request& request, Arena* arena) {
  std::vector<OffsetRange> zero_pages;
  const std::optional<OffsetRange> block = run_with_reclaim([&] {
    const auto range = arena != nullptr ? take_extent(arena->extents_, request) : reserve_range(request);
    try {
      if (range) zero_pages = pages_.acquire(*range, request.placement);
    } catch (...) {
      arena != nullptr ? arena->extents_.release(range->begin, range->size())
                       : release_range(*range, request.placement);
      throw;
    }
    return range;
  });
  if (!block) return std::nullopt;

  Allocation allocation;
  allocation.heap_ = this;
  allocation.offset_ = block->begin;
  allocation.size_ = block->size();
  allocation.arena_ = arena;
  allocation.placement_ = request.placement;
  if (has_memory_checker_) set_accessible(block->to_span(data()), true);
  if (request.is_zeroed) zero_block(data(), *block, zero_pages);
  if (has_memory_checker_) allocation.set_redzone(request.redzone);
  return allocation;
}

void Heap::Allocation::set_redzone(OffsetRange redzone) const {
  FLETCH_ASSERT(redzone.end <= size_);
  // Rounding puts at most one page behind a redzone.
  const std::size_t tail_bytes = std::min(size_, 2 * heap_->quota_.environment().max_page_size);
  set_poisoned({data() + size_ - tail_bytes, tail_bytes}, false);
  if (!redzone.empty()) set_poisoned(redzone.to_span(data()), true);
}

void Heap::release(const Allocation& allocation) noexcept {
  FLETCH_ASSERT(allocation.heap_ == this);
  const OffsetRange block{allocation.offset_, allocation.offset_ + allocation.size_};
  if (has_memory_checker_) {
    allocation.set_redzone({});
    set_accessible(block.to_span(data()), false);
  }
  // The pages at a block's ends may hold other blocks. Decommitting is slow, so it precedes the lock.
  const bool is_large = pages_.is_too_large_to_retain(block.size());
  const OffsetRange discarded = is_large ? block.round_inward(get_page_size()) : OffsetRange{};
  const bool is_decommitted = is_large && pages_.try_decommit(discarded);
  try {
    const std::scoped_lock guard(lock_);
    if (is_large) pages_.record_discard(discarded, is_decommitted);
    if (allocation.placement_ && allocation.arena_ == nullptr) return release_range(block, allocation.placement_);
    ExtentAllocator& extents = allocation.arena_ != nullptr ? allocation.arena_->extents_ : extents_;
    const OffsetRange pages = extents.extend_over_free_space(block, get_page_size());
    extents.release(block.begin, block.size());
    if (is_large) pages_.retain({pages.begin, discarded.begin});
    pages_.retain({is_large ? discarded.end : pages.begin, pages.end});
  } catch (const std::bad_alloc&) {
    return;  // The block's pages stay charged.
  }
}

void Heap::commit_for_pinning(std::size_t offset, std::size_t size) {
  if (!quota_.can_pin_pages()) return;
  quota_.record_peer_access();
  const std::scoped_lock guard(lock_);
  pages_.charge({offset, offset + size}, std::nullopt);
}

OffsetRange Heap::reserve_range(const Request& request) {
  if (request.placement) return reserve_placed_range(request);
  if (const auto range = take_extent(extents_, request)) return *range;
  if (request.size > quota_.environment().limit.bytes) quota_.fail_over_limit(request.size);
  fail(DART_ERR_NOMEM, "no free extent of {} bytes in the unit's heap: capacity={} ({}, for {} units on the node)",
       request.size, capacity(), capacity_source_, quota_.environment().local_unit_count);
}

OffsetRange Heap::reserve_placed_range(Request request) {
  // A huge page has one policy.
  request = round_to_page_size(request, quota_.environment().max_page_size);
  const int placement = *std::exchange(request.placement, std::nullopt);
  if (const auto pool = placed_extents_.find(placement); pool != placed_extents_.end()) {
    if (const auto range = take_extent(pool->second, request)) return *range;
  }

  // A policy applies only to pages that are not yet resident.
  const NumaPolicy policy = make_numa_policy(placement);
  OffsetRange range = reserve_range(request);
  if (range.begin < pages_.get_charged_end()) {
    if (pages_.try_decommit(range)) {
      pages_.record_discard(range, true);
    } else {
      extents_.release(range.begin, range.size());
      request.min_offset = pages_.get_charged_end();
      range = reserve_range(request);
    }
  }
  if (!set_numa_policy(range.to_span(data()), policy)) {
    extents_.release(range.begin, range.size());
    fail(DART_ERR_NOMEM, "numa={}: mbind failed; the process may have reached vm.max_map_count", placement);
  }
  return range;
}

void Heap::release_range(OffsetRange range, std::optional<int> placement) {
  if (placement) {
    const bool is_decommitted = !pages_.has_charged_pages(range) || pages_.try_decommit(range);
    pages_.record_discard(range, is_decommitted);
    if (!is_decommitted) {
      auto& pool = placed_extents_.try_emplace(*placement, OffsetRange{capacity(), capacity()}).first->second;
      return pool.release(range.begin, range.size());
    }
    set_numa_policy(range.to_span(data()), quota_.environment().default_policy);
  }
  extents_.release(range.begin, range.size());
}

Heap::Arena::Arena(Heap& heap, const Request& request)
    : heap_(heap),
      placement_(request.placement),
      range_(heap.run_with_reclaim([&] {
        const OffsetRange range = heap.reserve_range(round_to_page_size(request, get_page_size()));
        try {
          // Pinning would commit these pages without checking that their NUMA node has room.
          if (placement_ && heap.quota_.can_pin_pages()) heap.pages_.charge(range, placement_);
        } catch (...) {
          heap.release_range(range, placement_);
          throw;
        }
        return range;
      })),
      extents_(range_) {}

Heap::Arena::~Arena() {
  try {
    const std::scoped_lock guard(heap_.lock_);
    heap_.release_range(range_, placement_);
  } catch (const std::bad_alloc&) {
    return;  // The range stays reserved.
  }
}

std::optional<Heap::Allocation> Heap::Arena::try_allocate(const Request& request) {
  FLETCH_ASSERT(request.placement == placement_);
  return heap_.allocate_block(request, this);
}

bool Heap::Arena::is_empty() const {
  const std::scoped_lock guard(heap_.lock_);
  return extents_.top() == range_.begin;
}

}  // namespace fletch
