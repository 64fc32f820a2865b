#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "dart-base/src/allocator/range_set.hpp"

namespace fletch {

/// Selects the parts of a MADV_DONTDUMP mapping that a core dump holds. The kernel commits every page of shared memory
/// that it dumps, so unused ranges must stay excluded. Whole chunks are selected, so that most allocations make no
/// system call.
class CoreDumpFilter {
 public:
  static constexpr std::size_t kChunkBytes = kMiB;

  explicit CoreDumpFilter(std::byte* base) : base_(base) {}

  void include(OffsetRange range) {
    const OffsetRange chunks = range.round_outward(kChunkBytes);
    if (included_.contains(chunks)) return;
    included_.insert(chunks);
    madvise(base_ + chunks.begin, chunks.size(), MADV_DODUMP);
  }

  void exclude(OffsetRange range) {
    const OffsetRange chunks = range.round_inward(kChunkBytes);
    if (chunks.empty() || included_.range_count() >= kMaxRanges) return;
    included_.erase(chunks);
    madvise(base_ + chunks.begin, chunks.size(), MADV_DONTDUMP);
  }

 private:
  /// Each range takes two of the process's vm.max_map_count mappings.
  static constexpr std::size_t kMaxRanges = 1024;

  std::byte* base_;
  RangeSet included_;
};

}  // namespace fletch
