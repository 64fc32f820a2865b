#include "dart-mpi/src/memory/heap_attachment.hpp"

#include <algorithm>
#include <bit>

#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {

OffsetRange HeapAttachment::round_to_regions(OffsetRange block) const {
  // With few attachments left, each must at least double the attached range.
  const bool is_short_of_regions = attachments_.size() >= get_mpi_workarounds().max_regions / 4;
  const std::size_t end = route_.get_region_end((is_short_of_regions ? std::bit_ceil(block.end) : block.end) - 1);
  return {is_short_of_regions ? 0 : route_.get_region_start(block.begin), std::min(end, heap_.capacity())};
}

void HeapAttachment::expose_block(OffsetRange block) {
  if (block.end <= exposed_end_.load(std::memory_order_acquire) || route_.is_in_window(block.end - 1)) return;
  const std::scoped_lock guard(mutex_);
  if (attached_.contains(block)) return;
  OffsetRange regions = round_to_regions(block);
  regions.begin = std::max<std::size_t>(regions.begin, route_.window_size);
  for (const OffsetRange gap : attached_.find_gaps(regions)) {
    heap_.commit_for_pinning(gap.begin, gap.size());
    attachments_.emplace_back(region_registry_, gap.to_span(heap_.data()));
    attached_.insert(gap);
  }
  if (attached_.contains({route_.window_size, regions.end})) exposed_end_ = regions.end;
}

}  // namespace fletch
