#include "dart-base/src/locality/partition.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <queue>
#include <set>
#include <utility>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/binary_search.hpp"

namespace fletch {
namespace {

/// A lower bound on the maximum load of any partition.
int get_load_lower_bound(std::span<const int> sizes, int group_count) {
  int total = 0;
  int divisor = 0;
  for (const int size : sizes) {
    total += size;
    if (divisor != 1 && divisor != size) divisor = std::gcd(divisor, size);
  }
  const int average = ((total / divisor - 1) / group_count + 1) * divisor;
  return std::max(average, std::ranges::max(sizes));
}

/// Entry k is the smallest index from which k contiguous groups, each of load <= `limit`, cover all remaining items.
std::vector<int> find_earliest_starts(std::span<const int> sizes, int group_count, int limit) {
  std::vector<int> starts(group_count + 1);
  int start = starts[0] = static_cast<int>(sizes.size());
  for (int groups = 1; groups <= group_count && start > 0; ++groups) {
    for (int capacity = limit; start > 0 && sizes[start - 1] <= capacity;) capacity -= sizes[--start];
    starts[groups] = start;
  }
  return starts;
}

int find_min_contiguous_load(std::span<const int> sizes, int group_count, int lower_bound) {
  const auto is_feasible = [&](int limit) { return find_earliest_starts(sizes, group_count, limit).back() == 0; };
  return is_feasible(lower_bound)
             ? lower_bound
             : find_first_true(lower_bound + 1, lower_bound + std::ranges::max(sizes), is_feasible);
}

/// Chooses each cut by lowest affinity, then by the load nearest to the average of the remaining groups.
Assignment partition_contiguously(const PartitionInput& items, int group_count, int limit) {
  const int count = static_cast<int>(items.sizes.size());
  const std::vector<int> earliest = find_earliest_starts(items.sizes, group_count, limit);
  Assignment assignment(count, group_count - 1);
  std::int64_t remaining_load = std::reduce(items.sizes.begin(), items.sizes.end());
  for (int group = 0, start = 0; group < group_count - 1; ++group) {
    const int remaining_groups = group_count - group;
    int best_end = 0;
    std::int64_t best_load = 0;
    std::pair<int, std::int64_t> best_cost;
    std::int64_t load = 0;
    for (int end = start + 1; end <= count - (remaining_groups - 1); ++end) {
      load += items.sizes[end - 1];
      // Stopping at twice the average load keeps the total scan time near linear.
      if (load > limit || (best_end > 0 && load * remaining_groups > 2 * remaining_load)) break;
      if (end < earliest[remaining_groups - 1]) continue;
      const std::pair cost(items.affinity[end], std::abs(load * remaining_groups - remaining_load));
      if (best_end > 0 && cost > best_cost) continue;
      best_end = end;
      best_load = load;
      best_cost = cost;
    }
    FLETCH_ASSERT(best_end > start);
    std::fill(assignment.begin() + start, assignment.begin() + best_end, group);
    start = best_end;
    remaining_load -= best_load;
  }
  return assignment;
}

/// LPT: each item goes to the least loaded group. Items of equal size are interchangeable, so each group gets adjacent
/// ones.
Assignment partition_largest_first(std::span<const int> sizes, int group_count) {
  const std::vector<int> order = sort_indices_by_size(sizes);
  // Each entry has the load in its high 32 bits and the group index in its low 32 bits.
  std::vector<std::uint64_t> loads(group_count);
  std::ranges::iota(loads, 0);
  std::priority_queue min_heap(std::greater<>(), std::move(loads));
  Assignment assignment(sizes.size());
  std::vector<int> item_counts(group_count);
  std::vector<int> receiving_groups;
  for (auto next = order.begin(); next != order.end();) {
    auto first = next;
    for (; next != order.end() && sizes[*next] == sizes[*first]; ++next) {
      const std::uint64_t entry = min_heap.top();
      min_heap.pop();
      min_heap.push(entry + (static_cast<std::uint64_t>(sizes[*next]) << 32U));
      const auto group = static_cast<std::uint32_t>(entry);
      if (item_counts[group]++ == 0) receiving_groups.push_back(static_cast<int>(group));
    }
    std::ranges::sort(receiving_groups);
    for (const int group : receiving_groups) {
      for (; item_counts[group] > 0; --item_counts[group]) assignment[*first++] = group;
    }
    receiving_groups.clear();
  }
  return assignment;
}

struct Partition {
  Assignment assignment;
  int load;
};

Partition partition_balanced(const PartitionInput& items, int group_count) {
  const int lower_bound = get_load_lower_bound(items.sizes, group_count);
  const int limit = find_min_contiguous_load(items.sizes, group_count, lower_bound);
  Partition best{partition_contiguously(items, group_count, limit), limit};
  if (best.load > lower_bound) {
    Assignment greedy = partition_largest_first(items.sizes, group_count);
    const int load = get_max_load(items.sizes, greedy, group_count);
    if (load < best.load) best = {std::move(greedy), load};
  }
  if (items.sizes.size() <= kMaxExactItemCount) {
    best.assignment = partition_exactly(items, group_count, lower_bound, std::move(best.assignment));
    best.load = get_max_load(items.sizes, best.assignment, group_count);
  }
  return best;
}

/// The maximum affinity between adjacent items that `assignment` puts in different groups.
int get_max_cut_affinity(const PartitionInput& items, const Assignment& assignment) {
  int max_affinity = 0;
  for (std::size_t index = 1; index < assignment.size(); ++index) {
    if (assignment[index] != assignment[index - 1]) max_affinity = std::max(max_affinity, items.affinity[index]);
  }
  return max_affinity;
}

/// Merges adjacent items into blocks (such as the nodes of a switch) and partitions those, coarsest level first.
/// Replaces `best` with the first result whose maximum load is no greater.
void try_coarser_partition(const PartitionInput& items, int group_count, Partition& best) {
  const int max_affinity = get_max_cut_affinity(items, best.assignment);
  std::set<int> levels;
  for (std::size_t index = 1; index < items.sizes.size(); ++index) {
    if (items.affinity[index] < max_affinity) levels.insert(items.affinity[index]);
  }
  for (const int level : levels) {
    std::vector<int> sizes;
    std::vector<int> affinity;
    Assignment assignment(items.sizes.size());
    for (std::size_t index = 0; index < items.sizes.size(); ++index) {
      if (index == 0 || items.affinity[index] <= level) {
        sizes.push_back(0);
        affinity.push_back(items.affinity[index]);
      }
      sizes.back() += items.sizes[index];
      assignment[index] = static_cast<int>(sizes.size()) - 1;
    }
    if (std::ssize(sizes) < group_count || get_load_lower_bound(sizes, group_count) > best.load) continue;
    const Partition blocks = partition_balanced({sizes, affinity}, group_count);
    if (blocks.load > best.load) continue;
    for (int& entry : assignment) entry = blocks.assignment[entry];
    best = {std::move(assignment), blocks.load};
    return;
  }
}

void renumber_groups(Assignment& assignment, int group_count) {
  std::vector<int> new_index(group_count, -1);
  int next = 0;
  for (int& group : assignment) {
    if (new_index[group] < 0) new_index[group] = next++;
    group = new_index[group];
  }
  FLETCH_ASSERT(next == group_count);  // No group is empty.
}

}  // namespace

int get_max_load(std::span<const int> sizes, const Assignment& assignment, int group_count) {
  std::vector<int> loads(group_count);
  for (std::size_t index = 0; index < sizes.size(); ++index) loads[assignment[index]] += sizes[index];
  return std::ranges::max(loads);
}

std::vector<int> sort_indices_by_size(std::span<const int> sizes) {
  const int largest = std::ranges::max(sizes);
  std::vector<int> next(largest + 2);
  for (const int size : sizes) ++next[largest - size + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<int> order(sizes.size());
  for (int index = 0; index < std::ssize(sizes); ++index) order[next[largest - sizes[index]]++] = index;
  return order;
}

Assignment partition_items(const PartitionInput& items, int group_count) {
  FLETCH_ASSERT(items.sizes.size() == items.affinity.size());
  FLETCH_ASSERT(group_count > 0 && group_count <= std::ssize(items.sizes));
  Partition best = partition_balanced(items, group_count);
  try_coarser_partition(items, group_count, best);
  FLETCH_ASSERT(best.load == get_max_load(items.sizes, best.assignment, group_count));
  renumber_groups(best.assignment, group_count);
  return std::move(best.assignment);
}

}  // namespace fletch
