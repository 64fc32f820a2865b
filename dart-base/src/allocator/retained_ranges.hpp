#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "dart-base/src/allocator/range_set.hpp"

namespace fletch {

/// Disjoint ranges that remember the order of their insertion, for evicting the oldest.
class RetainedRanges {
 public:
  /// `range` overlaps no stored range.
  void insert(OffsetRange range);
  void erase(OffsetRange range);

  /// Removes the oldest offsets until at most `max_bytes` remain, and returns them as maximal ranges.
  std::vector<OffsetRange> evict_oldest(std::size_t max_bytes);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Entry {
    std::size_t begin;
    std::uint64_t sequence_number;
  };
  using Entries = std::map<std::size_t, Entry>;

  Entries entries_by_end_;
  Entries::node_type spare_node_;  // Saves a malloc and a free when one block is freed and allocated in turn.
  std::uint64_t next_sequence_number_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace fletch
