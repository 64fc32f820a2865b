#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tools/plan/host_pool.hpp"

namespace fletch::fabric::test {

/// A brute-force reference (Floyd-Warshall and subset enumeration) that shares no code with Planner.
class ReferencePlanner {
 public:
  explicit ReferencePlanner(const Fabric& fabric);

  /// Empty if two of the hosts are not connected.
  [[nodiscard]] std::optional<PairCosts> compute_costs(std::span<const int> hosts) const;

  /// For each host count, all optimal subsets of `available`.
  [[nodiscard]] std::vector<std::vector<std::vector<int>>> find_optimal_selections(
      std::span<const int> available) const;

  /// Baseline heuristic: the first switch with `requested_count` available hosts, or else the fullest switch and the
  /// switches nearest to it. Empty if too few hosts are reachable.
  [[nodiscard]] std::vector<int> select_by_fullest_switch(std::span<const int> available, int requested_count) const;

 private:
  [[nodiscard]] int compute_host_cost(int one, int other) const;

  const Fabric& fabric_;
  std::vector<std::vector<int>> switch_cost_;
};

std::vector<int> list_all_hosts(const Fabric& fabric);

}  // namespace fletch::fabric::test
