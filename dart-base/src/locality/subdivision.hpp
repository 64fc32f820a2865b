#pragma once

#include <span>
#include <vector>

namespace fletch {

/// Returns the number of groups that each of `sizes` is split into, `group_count` in total. Minimizes the largest
/// group, then maximizes the smallest. Requires `sizes.size()` <= `group_count` <= the sum of `sizes`.
std::vector<int> apportion_groups(std::span<const int> sizes, int group_count);

/// Splits a sequence of units into `group_count` contiguous groups, and appends their sizes to `group_sizes`. The sizes
/// differ by at most 1, and are ordered so that cuts fall at low affinity. `affinity[i]` is that of unit i to unit i -
/// 1.
void split_evenly(std::span<const int> affinity, int group_count, std::vector<int>& group_sizes);

}  // namespace fletch
