#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace fletch {

/// Input of multiway number partitioning. Both spans have one entry per item; `sizes[i]` is the weight of item i.
struct PartitionInput {
  std::span<const int> sizes;
  /// The affinity of item i to item i - 1: a larger value makes a cut between them cost more. Entry 0 is ignored.
  std::span<const int> affinity;
};

/// The group index of each item.
using Assignment = std::vector<int>;

inline constexpr std::size_t kMaxExactItemCount = 16;

/// Partitions `items`, whose sizes are positive, into `group_count` non-empty groups, numbered by their first item.
/// The maximum load (a group's total size) is optimal for up to `kMaxExactItemCount` items, and otherwise no worse than
/// that of LPT (longest processing time first). Ties favor keeping items of high affinity together.
Assignment partition_items(const PartitionInput& items, int group_count);

int get_max_load(std::span<const int> sizes, const Assignment& assignment, int group_count);

/// Returns the item indices by descending size (a stable counting sort).
std::vector<int> sort_indices_by_size(std::span<const int> sizes);

/// Improves `start` until its maximum load is optimal or equals `lower_bound`, then minimizes the cost of its cuts.
Assignment partition_exactly(const PartitionInput& items, int group_count, int lower_bound, Assignment start);

}  // namespace fletch
