#pragma once

#include <string>
#include <vector>

namespace fletch {

/// The switches above a job's nodes, as a forest. Empty when the job runs without the network level.
struct NetworkMap {
  struct Switch {
    std::string name;
    int parent = -1;  ///< A smaller index, or -1 for a root.

    bool operator==(const Switch&) const = default;
  };

  /// In depth-first order, so sorting nodes by leaf switch keeps the nodes under every switch together.
  std::vector<Switch> switches;

  /// For each node of the job, the index of the switch it is attached to. That switch may also have child switches.
  std::vector<int> leaf_of_node;

  [[nodiscard]] bool empty() const { return leaf_of_node.empty(); }
  bool operator==(const NetworkMap&) const = default;
};

}  // namespace fletch
