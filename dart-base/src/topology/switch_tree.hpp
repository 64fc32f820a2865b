#pragma once

#include <span>
#include <vector>

#include "dart-base/src/topology/fabric.hpp"

namespace fletch::fabric {

/// A shortest-path tree for each connected component. On trees and fat trees, it preserves all host-to-host costs.
class SwitchTree {
 public:
  struct Vertex {
    int parent = -1;
    int cost_to_parent = 0;
    int root = -1;
    int depth = 0;
    int position = 0;  ///< Index into order().
    std::vector<int> children;
  };

  explicit SwitchTree(const Fabric& fabric);

  [[nodiscard]] const Vertex& operator[](int index) const { return vertices_[index]; }

  /// All switches, depth first.
  [[nodiscard]] std::span<const int> order() const { return order_; }

  /// The uplink that represents `host` in the tree: the cheapest, with ties going to the switch with the most hosts. If
  /// `root` >= 0, only uplinks into that root's component qualify, and at least one must exist.
  [[nodiscard]] Link get_primary_uplink(int host, int root = -1) const;

 private:
  const Fabric& fabric_;
  std::vector<Vertex> vertices_;
  std::vector<int> order_;
};

}  // namespace fletch::fabric
