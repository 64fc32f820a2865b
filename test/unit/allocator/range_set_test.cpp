#include "dart-base/src/allocator/range_set.hpp"

#include <string>

#include "dart-base/src/allocator/retained_ranges.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

constexpr std::size_t kOffsetCount = 100;

OffsetRange draw_offset_range(Random& random) {
  const std::size_t begin = random.draw_below(kOffsetCount);
  return {begin, std::min(kOffsetCount, begin + random.draw_between(1, 20))};
}

/// The maximal runs of `symbol` within `range`.
std::vector<OffsetRange> find_symbol_runs(const std::string& model, char symbol, OffsetRange range) {
  std::vector<OffsetRange> runs;
  for (std::size_t offset = range.begin; offset < range.end; ++offset) {
    if (model[offset] != symbol) continue;
    if (runs.empty() || runs.back().end != offset) runs.push_back({offset, offset});
    ++runs.back().end;
  }
  return runs;
}

TEST(RangeSet, MatchesAPerOffsetModel) {
  for_each_seed(20, [](Random& random) {
    RangeSet set;
    std::string model(kOffsetCount, '.');
    for (int step = 0; step < 300; ++step) {
      const OffsetRange changed = draw_offset_range(random);
      const bool inserts = random.draw_one_in(2);
      inserts ? set.insert(changed) : set.erase(changed);
      model.replace(changed.begin, changed.size(), changed.size(), inserts ? '#' : '.');

      const OffsetRange query = draw_offset_range(random);
      const std::vector<OffsetRange> gaps = find_symbol_runs(model, '.', query);
      ASSERT_EQ(set.find_gaps(query), gaps);
      ASSERT_EQ(set.contains(query), gaps.empty());
      ASSERT_EQ(set.range_count(), find_symbol_runs(model, '#', {0, kOffsetCount}).size());
      ASSERT_EQ(set.get_upper_bound(), model.rfind('#') + 1);
    }
  });
}

TEST(RetainedRanges, EvictsTheOldestOffsets) {
  for_each_seed(20, [](Random& random) {
    RetainedRanges retained;
    std::vector<int> insertion_steps(kOffsetCount, 0);
    const auto count_retained = [&] { return kOffsetCount - std::ranges::count(insertion_steps, 0); };
    for (int step = 1; step < 300; ++step) {
      const OffsetRange changed = draw_offset_range(random);
      const bool inserts = !random.draw_one_in(3);
      retained.erase(changed);
      if (inserts) retained.insert(changed);
      std::ranges::fill(std::span(insertion_steps).subspan(changed.begin, changed.size()), inserts ? step : 0);
      ASSERT_EQ(retained.bytes(), count_retained());
      if (!random.draw_one_in(10)) continue;

      const std::size_t max_bytes = random.draw_below(kOffsetCount / 2);
      const std::size_t expected_bytes = std::min(max_bytes, retained.bytes());
      int newest_evicted = 0;
      for (const OffsetRange range : retained.evict_oldest(max_bytes)) {
        for (int& inserted : std::span(insertion_steps).subspan(range.begin, range.size())) {
          ASSERT_NE(inserted, 0);
          newest_evicted = std::max(newest_evicted, std::exchange(inserted, 0));
        }
      }
      ASSERT_EQ(count_retained(), expected_bytes);
      for (const int inserted : insertion_steps) ASSERT_TRUE(inserted == 0 || inserted >= newest_evicted);
    }
  });
}

}  // namespace
}  // namespace fletch
