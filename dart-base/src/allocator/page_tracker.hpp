#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "dart-base/src/allocator/core_dump_filter.hpp"
#include "dart-base/src/allocator/extent_allocator.hpp"
#include "dart-base/src/allocator/memory_quota.hpp"
#include "dart-base/src/allocator/range_set.hpp"
#include "dart-base/src/allocator/retained_ranges.hpp"

namespace fletch {

/// The pages of one heap, and the one policy for keeping and returning them. A page is charged to the node from its
/// first allocation until it is decommitted. Freed pages are retained for reuse, up to a fixed size plus that of the
/// largest freed block; beyond that, the oldest are decommitted. Not thread-safe.
class PageTracker {
 public:
  /// Retained even under memory pressure, so that a block of dart_memalloc stays readable just after it is freed.
  static constexpr std::size_t kMinRetainedBytes = 4 * kMiB;

  /// `extents` is the heap's allocator.
  PageTracker(std::byte* base, const ExtentAllocator& extents, MemoryQuota& quota);

  /// Charges the pages of `range` that are not yet charged. Throws DART_ERR_NOMEM.
  void charge(OffsetRange range, std::optional<int> placement);

  /// Marks the pages of a new block as used, and returns those that read as zero. Throws DART_ERR_NOMEM.
  std::vector<OffsetRange> acquire(OffsetRange block, std::optional<int> placement);

  /// Whether a freed block of `size` bytes should be decommitted at once.
  [[nodiscard]] bool is_too_large_to_retain(std::size_t size) const { return size > max_block_bytes_; }
  /// Retains free `pages`, and applies the policy.
  void retain(OffsetRange pages);
  /// Decommits the oldest retained pages until at most `max_bytes` remain.
  void trim(std::size_t max_bytes);

  /// Decommits free `pages` if the node allows it. Thread-safe; `record_discard` must follow.
  [[nodiscard]] bool try_decommit(OffsetRange pages) const;
  /// Records that free `pages` will not be reused soon.
  void record_discard(OffsetRange pages, bool is_decommitted);

  [[nodiscard]] bool has_charged_pages(OffsetRange pages) const { return charged_.count_overlap(pages) > 0; }
  /// No page from this offset up is resident.
  [[nodiscard]] std::size_t get_charged_end() const { return charged_.get_upper_bound(); }

 private:
  void reserve_quota(std::size_t bytes);
  void release_quota(std::size_t bytes);

  std::byte* base_;
  const ExtentAllocator& extents_;
  MemoryQuota& quota_;
  std::size_t page_size_;
  std::size_t fixed_retained_bytes_;
  std::size_t max_block_bytes_;

  RangeSet charged_;
  RangeSet dirty_;  // The charged pages that have been allocated. The others are charged for pinning, and zero.
  RetainedRanges retained_;
  CoreDumpFilter core_dump_filter_;
  std::size_t largest_block_bytes_ = 0;  // Of the retained blocks.
  std::size_t credit_ = 0;               // Reserved but unused quota, so that most calls skip the node's counter.
};

}  // namespace fletch
