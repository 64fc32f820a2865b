#include "dart-base/src/allocator/range_set.hpp"

namespace fletch {

void RangeSet::insert(OffsetRange range) {
  if (range.empty()) return;
  // The entry that will hold the union is found or created first, so that std::bad_alloc changes nothing.
  auto merged = begin_by_end_.lower_bound(range.end);
  if (merged == begin_by_end_.end() || merged->second > range.end) {
    merged = begin_by_end_.emplace_hint(merged, range.end, range.begin);
  }
  const auto first = begin_by_end_.lower_bound(range.begin);
  merged->second = std::min(range.begin, first->second);
  begin_by_end_.erase(first, merged);
}

void RangeSet::erase(OffsetRange range) {
  if (range.empty()) return;
  auto entry = begin_by_end_.upper_bound(range.begin);
  if (entry != begin_by_end_.end() && entry->second < range.begin) {
    begin_by_end_.emplace_hint(entry, range.begin, entry->second);
  }
  entry = begin_by_end_.erase(entry, begin_by_end_.upper_bound(range.end));
  if (entry != begin_by_end_.end()) entry->second = std::max(entry->second, range.end);
}

std::vector<OffsetRange> RangeSet::find_gaps(OffsetRange range) const {
  std::vector<OffsetRange> gaps;
  for (auto entry = begin_by_end_.upper_bound(range.begin); entry != begin_by_end_.end() && entry->second < range.end;
       ++entry) {
    if (range.begin < entry->second) gaps.push_back({range.begin, entry->second});
    range.begin = entry->first;
  }
  if (!range.empty()) gaps.push_back(range);
  return gaps;
}

std::size_t RangeSet::count_overlap(OffsetRange range) const {
  return range.size() - sum_range_sizes(find_gaps(range));
}

}  // namespace fletch
