#pragma once

#include <string>
#include <vector>

#include "tools/plan/planner.hpp"

namespace fletch::tool {

/// The command-line arguments of a plan.
struct PlanRequest {
  std::string count;
  std::vector<std::string> available;  ///< Host lists. If empty, all hosts are available.
  std::vector<std::string> excluded;
};

/// The indices of the hosts that `request` allows, ascending. Warns about names that are not in `fabric`.
std::vector<int> find_available_hosts(const fabric::Fabric& fabric, const PlanRequest& request);

/// Fails, with the number of hosts available, if `count` is not a number of hosts that can be planned.
fabric::Plan make_plan(const fabric::Fabric& fabric, const fabric::SwitchTree& tree, std::span<const int> available,
                       const std::string& count);

}  // namespace fletch::tool
