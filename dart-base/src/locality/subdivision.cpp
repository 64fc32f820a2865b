#include "dart-base/src/locality/subdivision.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/binary_search.hpp"

namespace fletch {

std::vector<int> apportion_groups(std::span<const int> sizes, int group_count) {
  FLETCH_ASSERT(std::ssize(sizes) <= group_count && group_count <= std::reduce(sizes.begin(), sizes.end()));
  std::vector<int> group_counts(sizes.size());
  const auto fill_group_counts = [&](auto get_group_count) {
    for (std::size_t index = 0; index < sizes.size(); ++index) group_counts[index] = get_group_count(sizes[index]);
    return std::reduce(group_counts.begin(), group_counts.end());
  };
  const int max_size = find_first_true(1, std::ranges::max(sizes), [&](int limit) {
    return fill_group_counts([limit](int size) { return (size - 1) / limit + 1; }) <= group_count;
  });
  // The most groups of at least `min_size`, but no fewer than needed to stay within `max_size`.
  const auto make_group_counter = [max_size](int min_size) {
    return [=](int size) { return std::max((size - 1) / max_size + 1, size / min_size); };
  };
  const int min_size = find_first_true(
      1, max_size, [&](int limit) { return fill_group_counts(make_group_counter(limit)) <= group_count; });
  int unassigned = group_count - fill_group_counts(make_group_counter(min_size));
  for (std::size_t index = 0; unassigned > 0; ++index) {
    const int extra = std::min(unassigned, make_group_counter(min_size - 1)(sizes[index]) - group_counts[index]);
    group_counts[index] += extra;
    unassigned -= extra;
  }
  return group_counts;
}

void split_evenly(std::span<const int> affinity, int group_count, std::vector<int>& group_sizes) {
  const int count = static_cast<int>(affinity.size());
  FLETCH_ASSERT(group_count > 0 && group_count <= count);
  const int base_size = count / group_count;
  const std::size_t first = group_sizes.size();
  group_sizes.resize(first + group_count, base_size);
  if (count % group_count == 0) return;

  // Dynamic program over the cut positions. Each cut is within `kMaxShift` of its proportional position, so the time is
  // linear.
  constexpr int kMaxShift = 3;
  constexpr int kShiftCount = 2 * kMaxShift + 1;
  constexpr std::int64_t kInfiniteCost = std::numeric_limits<std::int64_t>::max() / 2;
  const auto get_cut_position = [&](int cut, int shift) {
    return static_cast<int>((std::int64_t{cut} * count + group_count - 1) / group_count) + shift - kMaxShift;
  };
  std::array<std::int64_t, kShiftCount> cost{};
  cost.fill(kInfiniteCost);
  cost[kMaxShift] = 0;
  std::vector<std::uint8_t> is_large_mask(group_count);  // Per group, one bit per shift: the group has `base_size + 1`.
  for (int group = 0; group < group_count; ++group) {
    const int start = get_cut_position(group, 0);
    const int end = get_cut_position(group + 1, 0);
    const auto get_previous_cost = [&cost](int shift) {
      return shift >= 0 && shift < kShiftCount ? cost[shift] : kInfiniteCost;
    };
    std::array<std::int64_t, kShiftCount> next_cost{};
    for (int shift = 0; shift < kShiftCount; ++shift) {
      const int cut = end + shift;
      const std::int64_t cost_if_small = get_previous_cost(cut - base_size - start);
      const std::int64_t cost_if_large = get_previous_cost(cut - base_size - 1 - start);
      if (cost_if_large < cost_if_small) is_large_mask[group] |= 1U << shift;
      const std::int64_t depth = cut > 0 && cut < count ? affinity[cut] : 0;
      next_cost[shift] =
          std::min(cost_if_small, cost_if_large) + depth * kShiftCount * group_count + std::abs(shift - kMaxShift);
    }
    cost = next_cost;
  }
  for (int group = group_count - 1, cut = count; group >= 0; --group) {
    group_sizes[first + group] += is_large_mask[group] >> (cut - get_cut_position(group + 1, 0)) & 1;
    cut -= group_sizes[first + group];
  }
  FLETCH_ASSERT(std::ranges::fold_left(std::span(group_sizes).subspan(first), 0, std::plus()) == count);
}

}  // namespace fletch
