#include "dart-base/src/topology/node_leaders.hpp"

#include <algorithm>
#include <utility>

namespace fletch {

NodeLeaders::NodeLeaders(const RankMap& rank_map, const NodeMap& node_map) {
  const auto get_node = [&](int rank) { return node_map.node_of(rank_map.to_global_id(rank)); };
  std::vector<int> member_counts(node_map.node_count());
  for (int rank = 0; rank < rank_map.size(); ++rank) {
    if (member_counts[get_node(rank)]++ == 0) nodes_.push_back(get_node(rank));
  }
  std::ranges::stable_sort(nodes_, {}, [&](int node) { return node_map.switch_of(node); });

  std::vector<int> next_positions(node_map.node_count());
  first_positions_.push_back(0);
  for (const int node : nodes_) {
    next_positions[node] = first_positions_.back();
    first_positions_.push_back(first_positions_.back() + member_counts[node]);
  }
  std::vector<int> ranks(rank_map.size());
  for (int rank = 0; rank < rank_map.size(); ++rank) ranks[next_positions[get_node(rank)]++] = rank;
  if (!std::ranges::is_sorted(ranks)) ranks_ = std::move(ranks);
}

int NodeLeaders::find_node_index(int node) const {
  return static_cast<int>(std::ranges::find(nodes_, node) - nodes_.begin());
}

}  // namespace fletch
