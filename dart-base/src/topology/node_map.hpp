#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "dart-base/src/topology/node_tree.hpp"

namespace fletch {

/// Which units share a node. Nodes are numbered in the order of their first units.
class NodeMap {
 public:
  /// `first_unit[u]` is the lowest unit on u's node.
  NodeMap(std::span<const int> first_unit, int me);

  [[nodiscard]] int size() const { return static_cast<int>(node_of_.size()); }
  [[nodiscard]] int node_count() const { return node_count_; }
  [[nodiscard]] int node_of(int unit) const { return node_of_[unit]; }
  /// The unit's index among the units of its node.
  [[nodiscard]] int local_rank(int unit) const { return local_rank_[unit]; }
  /// The units of the caller's node, ascending.
  [[nodiscard]] const std::vector<int>& local_peers() const { return local_peers_; }
  [[nodiscard]] bool is_local_peer(int unit) const { return node_of(unit) == my_node_; }
  /// Whether each node's units have consecutive ids.
  [[nodiscard]] bool is_blocked() const { return blocked_; }

  /// Sets each node's leaf switch. Call it with the same values on all units, before the first collective on a team.
  void set_switches(std::vector<int> switch_of_node) { switch_of_node_ = std::move(switch_of_node); }
  [[nodiscard]] int switch_of(int node) const { return switch_of_node_.empty() ? 0 : switch_of_node_[node]; }

  /// Sets the path of each local rank. Call it with the same values on the whole node, before its first collective.
  void set_hardware_paths(std::vector<HardwarePath> paths) { hardware_paths_ = std::move(paths); }
  [[nodiscard]] HardwarePath get_hardware_path(int local_rank) const {
    return hardware_paths_.empty() ? HardwarePath{} : hardware_paths_[local_rank];
  }

 private:
  std::vector<int> node_of_;
  std::vector<std::uint16_t> local_rank_;
  std::vector<int> local_peers_;
  std::vector<int> switch_of_node_;
  std::vector<HardwarePath> hardware_paths_;
  int node_count_ = 0;
  int my_node_ = 0;
  bool blocked_ = true;
};

}  // namespace fletch
