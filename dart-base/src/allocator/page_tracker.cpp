#include "dart-base/src/allocator/page_tracker.hpp"

#include <algorithm>

#include "dart-base/src/os/pages.hpp"
#include "dart-base/src/os/system_limits.hpp"

namespace fletch {
namespace {

constexpr std::size_t kMaxFixedRetainedBytes = 32 * kMiB;
constexpr std::size_t kMaxRetainedBlockBytes = 80 * kMiB;
constexpr std::size_t kCreditBytes = 512 * kKiB;

/// Other units cannot reclaim retained pages, so these are bounded by a fraction of the unit's share of the node.
std::size_t scale_to_unit_share(const MemoryQuota& quota, std::size_t divisor, std::size_t max_bytes) {
  const std::size_t share = quota.environment().limit.bytes / quota.environment().local_unit_count;
  return std::clamp(round_down(share / divisor, 2 * kMiB), 2 * PageTracker::kMinRetainedBytes, max_bytes);
}

}  // namespace

PageTracker::PageTracker(std::byte* base, const ExtentAllocator& extents, MemoryQuota& quota)
    : base_(base),
      extents_(extents),
      quota_(quota),
      page_size_(get_page_size()),
      fixed_retained_bytes_(scale_to_unit_share(quota, 64, kMaxFixedRetainedBytes)),
      max_block_bytes_(scale_to_unit_share(quota, 16, kMaxRetainedBlockBytes)),
      core_dump_filter_(base) {}

void PageTracker::charge(OffsetRange range, std::optional<int> placement) {
  const OffsetRange pages = range.round_outward(page_size_);
  const std::vector<OffsetRange> new_pages = charged_.find_gaps(pages);
  if (new_pages.empty()) return;
  reserve_quota(sum_range_sizes(new_pages));
  try {
    quota_.commit_if_required(base_, new_pages, placement);
    charged_.insert(pages);
  } catch (...) {
    release_quota(sum_range_sizes(new_pages));
    throw;
  }
}

std::vector<OffsetRange> PageTracker::acquire(OffsetRange block, std::optional<int> placement) {
  const OffsetRange pages = block.round_outward(page_size_);
  std::vector<OffsetRange> zero_pages;
  if (!dirty_.contains(pages)) {
    zero_pages = dirty_.find_gaps(pages);
    charge(pages, placement);
    dirty_.insert(pages);
  }
  core_dump_filter_.include(pages);
  retained_.erase(pages);
  largest_block_bytes_ = std::min(largest_block_bytes_, retained_.bytes());
  return zero_pages;
}

void PageTracker::retain(OffsetRange pages) {
  if (pages.empty() || !quota_.may_decommit()) return;
  retained_.insert(pages);
  largest_block_bytes_ = std::max(largest_block_bytes_, pages.size());
  // Trimming to below the threshold amortizes its cost over many frees.
  if (retained_.bytes() > fixed_retained_bytes_ + largest_block_bytes_) {
    trim(fixed_retained_bytes_ / 2 + largest_block_bytes_);
    largest_block_bytes_ = pages.size();
  }
}

void PageTracker::trim(std::size_t max_bytes) {
  for (const OffsetRange pages : retained_.evict_oldest(max_bytes)) record_discard(pages, try_decommit(pages));
}

bool PageTracker::try_decommit(OffsetRange pages) const {
  return !pages.empty() && quota_.may_decommit() && decommit_pages(pages.to_span(base_));
}

void PageTracker::record_discard(OffsetRange pages, bool is_decommitted) {
  if (pages.empty()) return;
  if (is_decommitted) {
    dirty_.erase(pages);
    const std::size_t charged_bytes = charged_.count_overlap(pages);
    charged_.erase(pages);
    release_quota(charged_bytes);
  }
  retained_.erase(pages);
  core_dump_filter_.exclude(extents_.extend_over_free_space(pages, CoreDumpFilter::kChunkBytes));
}

void PageTracker::reserve_quota(std::size_t bytes) {
  if (bytes > credit_) {
    const std::size_t missing = bytes - credit_;
    const bool with_credit = quota_.try_reserve(missing + kCreditBytes);
    if (!with_credit && !quota_.try_reserve(missing)) quota_.fail_over_limit(bytes);
    credit_ = bytes + (with_credit ? kCreditBytes : 0);
  }
  credit_ -= bytes;
}

void PageTracker::release_quota(std::size_t bytes) {
  credit_ += bytes;
  if (credit_ <= 2 * kCreditBytes) return;
  quota_.release(credit_ - kCreditBytes);
  credit_ = kCreditBytes;
}

}  // namespace fletch
