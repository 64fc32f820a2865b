#pragma once

#include <span>
#include <vector>

#include "dart-base/src/config/collective_tuning.hpp"
#include "dart-base/src/group/rank_map.hpp"
#include "dart-base/src/topology/allreduce_schedule.hpp"
#include "dart-base/src/topology/local_rank_list.hpp"
#include "dart-base/src/topology/node_map.hpp"
#include "dart-base/src/topology/node_tree.hpp"

namespace fletch {

/// The distribution of a team over the nodes, from one member's view. Its size does not grow with the job.
struct TeamTopology {
  LocalRankList local_members;  // The members on this node, in team order. The first is their leader.
  int my_index = 0;             // Into `local_members`.
  int me = 0;                   // The global id.
  int node_count = 1;
  bool is_single_node = true;
  bool is_flat = false;              // On a single node: whether 2 or more members all read each other's flags.
  bool preserves_rank_order = true;  // Whether reducing node by node follows team order.
  std::vector<Step> steps;           // A leader's inter-node allreduce schedule; peers are global ids.
  NodeTree tree;                     // Of indices into `local_members`.
  std::span<const int> local_peers;  // See NodeMap.

  static TeamTopology make_hierarchical(const RankMap& rank_map, const NodeMap& node_map, int me,
                                        const CollectiveTuning& tuning = {});
  /// Treats every member as a separate node, which needs no shared memory and always preserves rank order.
  static TeamTopology make_flat(const RankMap& rank_map, int me);

  [[nodiscard]] int local_member_count() const { return local_members.size(); }
  /// The index of a team rank in `local_members`, or -1.
  [[nodiscard]] int index_of(int rank) const;
  /// The global id of a local member.
  [[nodiscard]] int get_unit(int index) const {
    return index == my_index ? me : local_peers[local_members[index].local_rank];
  }

  /// The global id of the local member from which this one gets an eager broadcast. Not for `root_unit` itself, nor for
  /// a leader on another node.
  [[nodiscard]] int get_broadcast_source(int root_unit) const {
    return is_flat || my_index == 0 ? root_unit : get_unit(tree.parent);
  }
  [[nodiscard]] bool forwards_broadcast() const { return !is_flat && !tree.children.empty(); }
};

/// The global ids of a team's first member on each node, ordered by switch and then by rank.
std::vector<int> find_node_leaders(const RankMap& rank_map, const NodeMap& node_map);

}  // namespace fletch
