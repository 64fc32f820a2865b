#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "dart-base/src/locality/partition.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

using PerItemArray = std::array<int, kMaxExactItemCount>;

/// Bin completion: decides whether the items fit into `group_count` groups of load <= `limit`, filling one group at a
/// time. Failures are memoized per set of remaining items and group count, which bounds the worst case.
class BinPackingSearch {
 public:
  BinPackingSearch(std::span<const int> sizes, int group_count)
      : order_(sort_indices_by_size(sizes)),
        group_count_(group_count),
        infeasible_group_count_(std::size_t{1} << sizes.size()) {
    for (std::size_t rank = 0; rank < sizes.size(); ++rank) total_ += sizes_[rank] = sizes[order_[rank]];
  }

  /// `limit` must not increase between calls, because failures are memoized. The result may have empty groups.
  std::optional<Assignment> find_assignment(int limit) {
    FLETCH_ASSERT(limit_ == 0 || limit <= limit_);
    limit_ = limit;
    const std::int64_t slack = std::int64_t{limit} * group_count_ - total_;
    if (!open_group((1U << order_.size()) - 1, group_count_, slack)) return std::nullopt;
    Assignment assignment(order_.size());
    for (std::size_t rank = 0; rank < order_.size(); ++rank) assignment[order_[rank]] = group_of_[rank];
    return assignment;
  }

 private:
  bool open_group(unsigned remaining_mask, int groups, std::int64_t slack) {
    if (remaining_mask == 0) return true;
    if (groups <= infeasible_group_count_[remaining_mask]) return false;
    const int largest = std::countr_zero(remaining_mask);
    group_of_[largest] = group_count_ - groups;
    const unsigned others = remaining_mask & (remaining_mask - 1);
    if (fill_group(others, others, limit_ - sizes_[largest], groups, slack)) return true;
    infeasible_group_count_[remaining_mask] = static_cast<std::uint8_t>(groups);
    return false;
  }

  bool fill_group(unsigned remaining_mask, unsigned candidates, int capacity, int groups, std::int64_t slack) {
    for (int previous_size = 0; candidates != 0;) {
      const int next = std::countr_zero(candidates);
      candidates &= candidates - 1;
      if (sizes_[next] > capacity || sizes_[next] == previous_size) continue;
      previous_size = sizes_[next];
      group_of_[next] = group_count_ - groups;
      if (fill_group(remaining_mask & ~(1U << next), candidates, capacity - previous_size, groups, slack)) return true;
    }
    const bool is_full = remaining_mask == 0 || sizes_[std::bit_width(remaining_mask) - 1] > capacity;
    return is_full && capacity <= slack && open_group(remaining_mask, groups - 1, slack - capacity);
  }

  std::vector<int> order_;
  int group_count_;
  std::vector<std::uint8_t> infeasible_group_count_;  // Per bit mask of items: the largest group count that failed.
  PerItemArray sizes_{};
  PerItemArray group_of_{};
  int total_ = 0;
  int limit_ = 0;
};

/// Moves one item into each empty group, from a group that has more than one.
void fill_empty_groups(Assignment& assignment, int group_count) {
  for (int group = 0; group < group_count; ++group) {
    if (std::ranges::count(assignment, group) > 0) continue;
    *std::find_if(assignment.rbegin(), assignment.rend(),
                  [&](int donor) { return std::ranges::count(assignment, donor) > 1; }) = group;
  }
}

/// Branch and bound that minimizes the cost of the cuts without exceeding the maximum load of `start`. One cut costs
/// more than any number of cuts of lower affinity.
class MinCutCostSearch {
 public:
  MinCutCostSearch(const PartitionInput& items, int group_count, Assignment start)
      : sizes_(items.sizes),
        item_count_(static_cast<int>(sizes_.size())),
        group_count_(group_count),
        limit_(get_max_load(sizes_, start, group_count)),
        best_(std::move(start)) {
    for (int index = 1; index < item_count_; ++index) {
      const auto has_lower_affinity = [&](int other) { return other < items.affinity[index]; };
      cut_cost_[index] = std::uint64_t{1} << (4 * std::ranges::count_if(items.affinity.subspan(1), has_lower_affinity));
      if (best_[index] != best_[index - 1]) best_cost_ += cut_cost_[index];
    }
    for (int index = item_count_ - 1; index >= 0; --index) {
      suffix_sum_[index] = suffix_sum_[index + 1] + sizes_[index];
      suffix_min_[index] = index + 1 < item_count_ ? std::min(suffix_min_[index + 1], sizes_[index]) : sizes_[index];
    }
  }

  Assignment find_assignment() {
    loads_[0] = sizes_[0];
    assign_item(1, 1, 0);
    return std::move(best_);
  }

 private:
  /// A step count instead of a timeout, so that every unit computes the same result.
  static constexpr int kMaxSteps = 20000;

  void assign_item(int index, int open_group_count, std::uint64_t cost) {
    // Each group that is not yet opened needs at least one cut and one item.
    if (cost + (group_count_ - open_group_count) >= best_cost_ || group_count_ - open_group_count > item_count_ - index)
      return;
    if (index == item_count_) {
      best_.assign(group_of_.begin(), group_of_.begin() + item_count_);
      best_cost_ = cost;
      return;
    }
    if (++step_count_ > kMaxSteps || get_usable_capacity(index) < suffix_sum_[index]) return;
    const int current = group_of_[index - 1];
    try_group(index, current, open_group_count, cost);
    if (open_group_count < group_count_)
      try_group(index, open_group_count, open_group_count + 1, cost + cut_cost_[index]);
    for (int group = open_group_count - 1; group >= 0; --group) {
      if (group != current) try_group(index, group, open_group_count, cost + cut_cost_[index]);
    }
  }

  void try_group(int index, int group, int open_group_count, std::uint64_t cost) {
    if (sizes_[index] > limit_ - loads_[group]) return;
    loads_[group] += sizes_[index];
    group_of_[index] = group;
    assign_item(index + 1, open_group_count, cost);
    loads_[group] -= sizes_[index];
  }

  [[nodiscard]] std::int64_t get_usable_capacity(int index) const {
    std::int64_t capacity = 0;
    for (int group = 0; group < group_count_; ++group) {
      if (limit_ - loads_[group] >= suffix_min_[index]) capacity += limit_ - loads_[group];
    }
    return capacity;
  }

  std::span<const int> sizes_;
  int item_count_;
  int group_count_;
  int limit_;
  Assignment best_;
  std::uint64_t best_cost_ = 0;
  std::array<std::uint64_t, kMaxExactItemCount> cut_cost_{};
  std::array<int, kMaxExactItemCount + 1> suffix_sum_{};
  PerItemArray suffix_min_{};
  PerItemArray loads_{};
  PerItemArray group_of_{};
  int step_count_ = 0;
};

}  // namespace

Assignment partition_exactly(const PartitionInput& items, int group_count, int lower_bound, Assignment start) {
  FLETCH_ASSERT(items.sizes.size() <= kMaxExactItemCount);
  int load = get_max_load(items.sizes, start, group_count);
  if (load > lower_bound) {
    BinPackingSearch search(items.sizes, group_count);
    while (load > lower_bound) {
      std::optional<Assignment> better = search.find_assignment(load - 1);
      if (!better) break;
      start = std::move(*better);
      fill_empty_groups(start, group_count);
      load = get_max_load(items.sizes, start, group_count);
    }
  }
  return MinCutCostSearch(items, group_count, std::move(start)).find_assignment();
}

}  // namespace fletch
