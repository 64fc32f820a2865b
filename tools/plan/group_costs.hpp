#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dart-base/src/topology/path_finder.hpp"
#include "tools/plan/host_pool.hpp"

namespace fletch::fabric {

/// The costs between the host groups of any fabric, computed a row at a time.
class GroupCosts {
 public:
  GroupCosts(const Fabric& fabric, const HostPool& pool);

  /// The cost from a host of `group` to another host of each group. Valid until the next call.
  std::span<const int> get_row(int group);

  /// The cost between two hosts of `group`.
  [[nodiscard]] int get_intra_group_cost(int group) const { return intra_group_costs_[group]; }

  PairCosts compute_pair_costs(const Selection& selection);

  /// Selects `requested_count` hosts from the switches nearest to `start`. Empty if too few hosts are reachable.
  Selection select_nearest(int start, int requested_count);

  /// The number of steps so far. Searches are bounded by it rather than by time, so that they are deterministic.
  [[nodiscard]] std::int64_t work() const { return work_; }

 private:
  const HostPool& pool_;
  PathFinder paths_;
  std::vector<int> intra_group_costs_;
  std::vector<std::vector<int>> rows_;
  std::vector<int> uncached_row_;
  std::size_t cached_entries_ = 0;
  std::int64_t work_per_search_ = 0;
  std::int64_t work_per_row_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace fletch::fabric
