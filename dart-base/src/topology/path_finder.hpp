#pragma once

#include <span>
#include <vector>

#include "dart-base/src/topology/fabric.hpp"

namespace fletch::fabric {

/// Greater than any path cost. Adding a link's cost to it does not overflow.
inline constexpr int kUnreachable = 1 << 30;

/// Dijkstra's algorithm on the switch graph. A search's time depends only on the component that it reaches.
class PathFinder {
 public:
  explicit PathFinder(const Fabric& fabric);

  /// Multi-source search: each link's `to` is a source, with the link's `cost` as its initial distance.
  void search(std::span<const Link> starts);
  void search(int start);

  /// The switches that the last search reached, nearest first and then by index.
  [[nodiscard]] std::span<const int> reached() const { return reached_; }
  [[nodiscard]] int get_cost(int to) const { return cost_[to]; }

  /// The minimum path cost to a host with these `uplinks`.
  [[nodiscard]] int get_cost(std::span<const Link> uplinks) const;

  /// The switch before `to` on its path, or -1 at a start.
  [[nodiscard]] int get_predecessor(int to) const { return predecessor_[to]; }

 private:
  const Fabric& fabric_;
  std::vector<int> cost_;
  std::vector<int> predecessor_;
  std::vector<int> reached_;
};

/// The switch indices of each connected component.
std::vector<std::vector<int>> find_components(const Fabric& fabric);

}  // namespace fletch::fabric
