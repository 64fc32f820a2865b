#pragma once

#include <cstdint>
#include <vector>

#include "dart-base/src/topology/switch_tree.hpp"
#include "tools/plan/host_pool.hpp"

namespace fletch::fabric {

/// Whether at most one path connects any two hosts.
bool is_forest(const Fabric& fabric);

struct Plan {
  std::vector<int> hosts;   ///< Ordered so that the hosts under each switch are contiguous.
  std::vector<int> leaves;  ///< For each of `hosts`, the switch through which it best reaches the others.
  PairCosts costs;
  bool optimal = false;  ///< Proven optimal. Always false on a fabric that is not a forest.
};

/// Selects hosts that minimize the maximum pair cost, and then the sum over all pairs. Ties are broken so that the
/// switches with the most available hosts stay unused.
class Planner {
 public:
  /// `available` holds indices of hosts, ascending and without repeats.
  Planner(const Fabric& fabric, const SwitchTree& tree, std::span<const int> available);

  /// The maximum number of hosts in a plan.
  [[nodiscard]] int capacity() const { return capacity_; }

  /// Fails with DART_ERR_INVAL unless `requested_count` is in [1, capacity()].
  [[nodiscard]] Plan make_plan(std::int64_t requested_count) const;

 private:
  const Fabric& fabric_;
  const SwitchTree& tree_;
  HostPool pool_;
  int capacity_;
};

}  // namespace fletch::fabric
