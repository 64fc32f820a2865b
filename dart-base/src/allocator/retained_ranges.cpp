#include "dart-base/src/allocator/retained_ranges.hpp"

#include <algorithm>
#include <utility>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

void RetainedRanges::insert(OffsetRange range) {
  if (range.empty()) return;
  const auto next = entries_by_end_.upper_bound(range.begin);
  FLETCH_ASSERT(next == entries_by_end_.end() || next->second.begin >= range.end);
  const Entry entry{range.begin, next_sequence_number_++};
  if (spare_node_.empty()) {
    entries_by_end_.emplace_hint(next, range.end, entry);
  } else {
    spare_node_.key() = range.end;
    spare_node_.mapped() = entry;
    entries_by_end_.insert(next, std::exchange(spare_node_, {}));
  }
  bytes_ += range.size();
}

void RetainedRanges::erase(OffsetRange range) {
  if (range.empty()) return;
  auto next = entries_by_end_.upper_bound(range.begin);
  while (next != entries_by_end_.end() && next->second.begin < range.end) {
    const auto current = next++;
    auto& [end, entry] = *current;
    if (entry.begin < range.begin) entries_by_end_.emplace_hint(current, range.begin, entry);
    bytes_ -= range.intersect({entry.begin, end}).size();
    if (end > range.end) {
      entry.begin = range.end;
      return;
    }
    spare_node_ = entries_by_end_.extract(current);
  }
}

std::vector<OffsetRange> RetainedRanges::evict_oldest(std::size_t max_bytes) {
  std::vector<std::pair<std::size_t, Entry>> by_age(entries_by_end_.begin(), entries_by_end_.end());
  std::ranges::sort(by_age, {}, [](const auto& entry) { return entry.second.sequence_number; });
  std::vector<OffsetRange> evicted;
  evicted.reserve(by_age.size());
  for (const auto& [end, entry] : by_age) {
    if (bytes_ <= max_bytes) break;
    // The high end goes first, since allocations reuse the low end first.
    evicted.push_back({end - std::min(end - entry.begin, bytes_ - max_bytes), end});
    erase(evicted.back());
  }

  std::ranges::sort(evicted, {}, &OffsetRange::begin);
  std::size_t count = 0;
  for (const OffsetRange range : evicted) {
    if (count > 0 && evicted[count - 1].end == range.begin) {
      evicted[count - 1].end = range.end;
    } else {
      evicted[count++] = range;
    }
  }
  evicted.resize(count);
  return evicted;
}

}  // namespace fletch
