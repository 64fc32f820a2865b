#pragma once

#include <vector>

#include "dart-base/src/group/rank_map.hpp"
#include "dart-base/src/topology/node_map.hpp"

namespace fletch {

/// A team's ranks in node order: nodes by switch and then by first rank, and each node's members by rank. A node's
/// first member is its leader. The size is proportional to the node count if that order is team order.
class NodeLeaders {
 public:
  NodeLeaders(const RankMap& rank_map, const NodeMap& node_map);

  [[nodiscard]] int node_count() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] bool preserves_rank_order() const { return ranks_.empty(); }

  /// The position of a node's first member in node order. For `node_count()`, it is the team size.
  [[nodiscard]] int get_first_position(int node_index) const { return first_positions_[node_index]; }
  [[nodiscard]] int get_rank(int position) const { return ranks_.empty() ? position : ranks_[position]; }
  [[nodiscard]] int get_leader_rank(int node_index) const { return get_rank(get_first_position(node_index)); }
  /// `node` is numbered as in NodeMap, and has a member.
  [[nodiscard]] int find_node_index(int node) const;

 private:
  std::vector<int> nodes_;
  std::vector<int> first_positions_;
  std::vector<int> ranks_;
};

}  // namespace fletch
