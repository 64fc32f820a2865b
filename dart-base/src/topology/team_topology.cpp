#include "dart-base/src/topology/team_topology.hpp"

#include <algorithm>
#include <utility>

namespace fletch {
namespace {

/// The first rank after `rank` that lies on another node.
int find_node_run_end(const RankMap& rank_map, const NodeMap& node_map, int rank) {
  const int node = node_map.node_of(rank_map.to_global_id(rank));
  const auto is_same_node = [&](int other) {
    return other < rank_map.size() && node_map.node_of(rank_map.to_global_id(other)) == node;
  };
  // If each node's ranks are contiguous, use exponential search.
  int step = 1;
  if (rank_map.is_ascending() && node_map.is_blocked()) {
    while (is_same_node(rank + 2 * step)) step *= 2;
  }
  for (; step > 0; step /= 2) {
    while (is_same_node(rank + step)) rank += step;
  }
  return rank + 1;
}

int get_unit_switch(const NodeMap& node_map, int unit) { return node_map.switch_of(node_map.node_of(unit)); }

/// Clears `preserves_rank_order` unless the nodes, in the order of the result, hold consecutive ranges of ranks.
std::vector<int> collect_leaders(const RankMap& rank_map, const NodeMap& node_map, bool& preserves_rank_order) {
  std::vector<int> leaders;
  std::vector<bool> seen(node_map.node_count());
  for (int rank = 0; rank < rank_map.size(); rank = find_node_run_end(rank_map, node_map, rank)) {
    const int unit = rank_map.to_global_id(rank);
    if (seen[node_map.node_of(unit)]) {
      preserves_rank_order = false;
    } else {
      seen[node_map.node_of(unit)] = true;
      leaders.push_back(unit);
    }
  }
  const auto get_switch = [&](int unit) { return get_unit_switch(node_map, unit); };
  if (!std::ranges::is_sorted(leaders, {}, get_switch)) {
    std::ranges::stable_sort(leaders, {}, get_switch);
    preserves_rank_order = false;
  }
  return leaders;
}

NodeTree make_node_tree(const TeamTopology& topology, const NodeMap& node_map, const CollectiveTuning& tuning) {
  std::vector<HardwarePath> paths(topology.local_member_count());
  for (int index = 0; tuning.levels == CollectiveTuning::kHardwareLevels && index < std::ssize(paths); ++index)
    paths[index] = node_map.get_hardware_path(topology.local_members[index].local_rank);
  return NodeTree::make_hierarchical(paths, topology.my_index, static_cast<int>(tuning.tree_radix));
}

}  // namespace

std::vector<int> find_node_leaders(const RankMap& rank_map, const NodeMap& node_map) {
  bool preserves_rank_order = true;
  return collect_leaders(rank_map, node_map, preserves_rank_order);
}

TeamTopology TeamTopology::make_hierarchical(const RankMap& rank_map, const NodeMap& node_map, int me,
                                             const CollectiveTuning& tuning) {
  TeamTopology topology;
  std::vector<LocalRankList::Entry> unsorted;
  for (const int unit : node_map.local_peers()) {
    const LocalRankList::Entry entry{rank_map.rank_of(unit), node_map.local_rank(unit)};
    if (entry.rank < 0) continue;
    if (rank_map.is_ascending()) {
      topology.local_members.push_back(entry);
    } else {
      unsorted.push_back(entry);
    }
  }
  std::ranges::sort(unsorted, {}, &LocalRankList::Entry::rank);
  for (const LocalRankList::Entry& entry : unsorted) topology.local_members.push_back(entry);
  topology.my_index = topology.index_of(rank_map.rank_of(me));
  topology.is_single_node = topology.local_member_count() == rank_map.size();
  topology.me = me;
  topology.local_peers = node_map.local_peers();
  const bool is_small = std::cmp_less_equal(topology.local_member_count(), tuning.flat_max_units);
  topology.is_flat = is_small && topology.is_single_node && rank_map.size() > 1;
  topology.tree = is_small ? NodeTree::make_star(topology.local_member_count(), topology.my_index)
                           : make_node_tree(topology, node_map, tuning);
  if (topology.is_single_node) return topology;

  const std::vector<int> leaders = collect_leaders(rank_map, node_map, topology.preserves_rank_order);
  topology.node_count = static_cast<int>(leaders.size());
  if (topology.my_index != 0) return topology;

  std::vector<int> switches(leaders.size());
  std::ranges::transform(leaders, switches.begin(), [&](int unit) { return get_unit_switch(node_map, unit); });
  topology.steps =
      make_hierarchical_schedule(switches, static_cast<int>(std::ranges::find(leaders, me) - leaders.begin()));
  for (Step& step : topology.steps) step.peer = leaders[step.peer];
  return topology;
}

TeamTopology TeamTopology::make_flat(const RankMap& rank_map, int me) {
  TeamTopology topology;
  const int rank = rank_map.rank_of(me);
  topology.local_members.push_back({rank, 0});
  topology.me = me;
  topology.node_count = rank_map.size();
  topology.is_single_node = rank_map.size() == 1;
  topology.steps = make_recursive_doubling_schedule(rank_map.size(), rank);
  for (Step& step : topology.steps) step.peer = rank_map.to_global_id(step.peer);
  return topology;
}

int TeamTopology::index_of(int rank) const {
  for (int index = 0; index < local_members.size(); ++index) {
    if (local_members[index].rank == rank) return index;
  }
  return -1;
}

}  // namespace fletch
