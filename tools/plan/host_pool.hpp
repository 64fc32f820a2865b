#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "dart-base/src/topology/fabric.hpp"

namespace fletch::fabric {

/// Available hosts with identical uplinks, which are interchangeable in a plan.
struct HostGroup {
  std::span<const Link> uplinks;
  std::vector<int> hosts;

  [[nodiscard]] int size() const { return static_cast<int>(hosts.size()); }
};

struct SelectedGroup {
  int group;
  int count;
};

/// How many hosts to take from which groups.
using Selection = std::vector<SelectedGroup>;

/// The maximum and the sum of the path costs over all pairs of hosts. Compared lexicographically; lower is better.
struct PairCosts {
  int max_cost = 0;
  std::int64_t sum = 0;

  auto operator<=>(const PairCosts&) const = default;
};

struct Candidate {
  Selection selection;
  PairCosts costs;
};

/// The hosts that a plan may use.
struct HostPool {
  /// `available` holds indices of hosts, ascending and without repeats.
  HostPool(const Fabric& fabric, std::span<const int> available);

  std::vector<HostGroup> groups;
  std::vector<std::vector<int>> groups_by_switch;  ///< For each switch.
  std::vector<int> available_counts;               ///< For each switch, the number of available hosts on it.
};

}  // namespace fletch::fabric
