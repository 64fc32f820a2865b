#pragma once

#include "dart-base/src/topology/switch_tree.hpp"
#include "tools/plan/host_pool.hpp"

namespace fletch::fabric {

/// The maximum number of hosts of `pool` in one connected component.
int count_max_connected_hosts(const SwitchTree& tree, const HostPool& pool);

/// The optimal selection by the costs in `tree`, for `requested_count` in [1, count_max_connected_hosts()].
///
/// In a tree, hosts are within D of each other exactly when they are within D / 2 of one point, which can be taken to
/// lie D / 2 above the deepest of them. A binary search finds the minimum D at which such a ball contains enough hosts,
/// and a knapsack over each of those balls finds the minimum sum.
Candidate plan_on_tree(const SwitchTree& tree, const HostPool& pool, int requested_count);

}  // namespace fletch::fabric
