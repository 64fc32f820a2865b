#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

/// The offsets from `begin` up to, but excluding, `end`.
struct OffsetRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] std::size_t size() const { return empty() ? 0 : end - begin; }
  [[nodiscard]] OffsetRange round_outward(std::size_t step) const {
    return {round_down(begin, step), round_up(end, step)};
  }
  [[nodiscard]] OffsetRange round_inward(std::size_t step) const {
    return {round_up(begin, step), round_down(end, step)};
  }
  [[nodiscard]] OffsetRange intersect(OffsetRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  [[nodiscard]] std::span<std::byte> to_span(std::byte* base) const { return {base + begin, size()}; }

  bool operator==(const OffsetRange&) const = default;
};

/// A set of offsets, stored as maximal ranges.
class RangeSet {
 public:
  void insert(OffsetRange range);
  void erase(OffsetRange range);

  [[nodiscard]] bool contains(OffsetRange range) const {
    const auto entry = begin_by_end_.lower_bound(range.end);
    return entry != begin_by_end_.end() && entry->second <= range.begin;
  }
  /// The parts of `range` that are not in the set, in ascending order.
  [[nodiscard]] std::vector<OffsetRange> find_gaps(OffsetRange range) const;
  [[nodiscard]] std::size_t count_overlap(OffsetRange range) const;

  [[nodiscard]] std::size_t range_count() const { return begin_by_end_.size(); }
  /// One past the largest offset, or 0.
  [[nodiscard]] std::size_t get_upper_bound() const {
    return begin_by_end_.empty() ? 0 : begin_by_end_.rbegin()->first;
  }

 private:
  std::map<std::size_t, std::size_t> begin_by_end_;
};

inline std::size_t sum_range_sizes(std::span<const OffsetRange> ranges) {
  std::size_t sum = 0;
  for (const OffsetRange range : ranges) sum += range.size();
  return sum;
}

}  // namespace fletch
