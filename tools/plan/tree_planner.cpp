#include "tools/plan/tree_planner.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <ranges>

#include "dart-base/src/topology/path_finder.hpp"
#include "dart-base/src/util/binary_search.hpp"
#include "tools/plan/tree_knapsack.hpp"

namespace fletch::fabric {
namespace {

/// A host group's attachment to a switch of the tree. A group has one in each component that it is connected to.
struct GroupAttachment {
  int group;
  int size;
  int cost;
};

std::vector<std::vector<GroupAttachment>> attach_groups(const SwitchTree& tree, const HostPool& pool) {
  std::vector<std::vector<GroupAttachment>> attachments(pool.groups_by_switch.size());
  for (int index = 0; index < std::ssize(pool.groups); ++index) {
    const HostGroup& group = pool.groups[index];
    std::vector<int> roots;
    for (const Link uplink : group.uplinks) {
      const int root = tree[uplink.to].root;
      if (std::ranges::contains(roots, root)) continue;
      roots.push_back(root);
      const Link primary = tree.get_primary_uplink(group.hosts.front(), root);
      attachments[primary.to].push_back({index, group.size(), primary.cost});
    }
  }
  return attachments;
}

std::vector<int> count_hosts_below(const SwitchTree& tree,
                                   const std::vector<std::vector<GroupAttachment>>& attachments) {
  std::vector<int> hosts(attachments.size());
  for (const int switch_index : tree.order() | std::views::reverse) {
    for (const GroupAttachment& attachment : attachments[switch_index]) hosts[switch_index] += attachment.size;
    if (tree[switch_index].parent >= 0) hosts[tree[switch_index].parent] += hosts[switch_index];
  }
  return hosts;
}

/// Searches the metric balls of the tree. Lengths are twice the costs, so that a ball's radius equals its diameter in
/// cost units and stays an integer.
class BallSearch {
 public:
  BallSearch(const SwitchTree& tree, const HostPool& pool, int requested_count)
      : tree_(tree), pool_(pool), requested_count_(requested_count), attachments_(attach_groups(tree, pool)) {
    const std::size_t count = attachments_.size();
    nearest_.assign(count, kUnreachable);
    children_.resize(count);
    for (const int switch_index : tree.order() | std::views::reverse) index_subtree(switch_index);
    const std::vector<int> hosts_below = count_hosts_below(tree, attachments_);
    available_above_.resize(count);
    for (const int switch_index : tree.order()) {
      const int parent = tree[switch_index].parent;
      if (parent >= 0) available_above_[switch_index] = available_above_[parent] + hosts_below[parent];
    }
  }

  Candidate run() {
    // A single host has no pairs, so any ball will do.
    const int diameter = requested_count_ == 1 ? kUnreachable / 2 : find_min_diameter();
    std::optional<Objective> best_objective;
    Selection best;
    for (const Center center : list_centers(diameter)) {
      const int total_count = explore_ball(center, diameter, std::numeric_limits<int>::max());
      if (total_count < requested_count_) continue;
      TreeKnapsack knapsack(requested_count_, total_count);
      const TreeKnapsack::Subtree root = fill_knapsack(knapsack, center);
      if (best_objective && *best_objective <= knapsack.get_objective(root)) continue;
      best_objective = knapsack.get_objective(root);
      best = knapsack.get_selection(root);
    }
    return {best, {requested_count_ == 1 ? 0 : diameter, best_objective.value().pair_sum}};
  }

 private:
  /// A point `height` above a switch, on the link to its parent. A negative height is on the link to a host of `group`.
  struct Center {
    int position;
    int height;
    int group;

    auto operator<=>(const Center&) const = default;
  };

  struct Visit {
    int vertex_index;
    int from;  ///< An index into visits_, or -1.
    int cost;  ///< Of the link to `from`.
    int remaining_radius;
  };

  void index_subtree(int switch_index) {
    int nearest = kUnreachable;
    for (const GroupAttachment& attachment : attachments_[switch_index])
      nearest = std::min(nearest, 2 * attachment.cost);
    for (const int child : tree_[switch_index].children) {
      if (nearest_[child] < kUnreachable) children_[switch_index].push_back(child);
      nearest = std::min(nearest, nearest_[child]);
    }
    std::ranges::stable_sort(children_[switch_index], [&](int a, int b) { return nearest_[a] < nearest_[b]; });
    if (nearest < kUnreachable) nearest_[switch_index] = nearest + 2 * tree_[switch_index].cost_to_parent;
  }

  int find_min_diameter() {
    const auto is_feasible = [&](int diameter) {
      const std::vector<Center> centers = list_centers(diameter);
      return std::ranges::any_of(
          centers, [&](Center center) { return explore_ball(center, diameter, requested_count_) >= requested_count_; });
    };
    int upper_bound = 2;
    while (!is_feasible(upper_bound)) upper_bound *= 2;
    return find_first_true(upper_bound / 2 + 1, upper_bound, is_feasible);
  }

  [[nodiscard]] std::vector<Center> list_centers(int diameter) const {
    std::vector<Center> centers;
    for (const int leaf : tree_.order()) {
      for (const GroupAttachment& attachment : attachments_[leaf]) {
        int vertex_index = leaf;
        int height = diameter - 2 * attachment.cost;

        for (; tree_[vertex_index].parent >= 0 && height >= 2 * tree_[vertex_index].cost_to_parent;
             vertex_index = tree_[vertex_index].parent) {
          height -= 2 * tree_[vertex_index].cost_to_parent;
        }
        if (tree_[vertex_index].parent < 0) height = std::min(height, 0);
        centers.push_back({tree_[vertex_index].position, height, height < 0 ? attachment.group : -1});
      }
    }
    std::ranges::sort(centers);
    centers.erase(std::unique(centers.begin(), centers.end()), centers.end());
    return centers;
  }

  static int count_hosts_in_ball(const GroupAttachment& attachment, const Visit& visit, Center center) {
    if (attachment.group == center.group) return 1;
    return 2 * attachment.cost <= visit.remaining_radius ? attachment.size : 0;
  }

  /// Breadth-first search that stores the ball's switches in visits_. Returns its host count, stopping at `host_limit`.
  int explore_ball(Center center, int radius, int host_limit) {
    visits_.assign(1, {tree_.order()[center.position], -1, 0, radius - std::abs(center.height)});
    int hosts = 0;
    for (int index = 0; index < std::ssize(visits_) && hosts < host_limit; ++index) {
      const Visit visit = visits_[index];
      const int origin = visit.from < 0 ? -1 : visits_[visit.from].vertex_index;
      for (const GroupAttachment& attachment : attachments_[visit.vertex_index])
        hosts += count_hosts_in_ball(attachment, visit, center);
      for (const int child : children_[visit.vertex_index]) {
        if (nearest_[child] > visit.remaining_radius) break;
        const int cost = tree_[child].cost_to_parent;
        if (child != origin) visits_.push_back({child, index, cost, visit.remaining_radius - 2 * cost});
      }
      const SwitchTree::Vertex& vertex = tree_[visit.vertex_index];
      const int parent_radius =
          (index == 0 ? radius + center.height : visit.remaining_radius) - 2 * vertex.cost_to_parent;
      if (vertex.parent >= 0 && vertex.parent != origin && parent_radius > 0) {
        visits_.push_back({vertex.parent, index, vertex.cost_to_parent, parent_radius});
      }
    }
    return hosts;
  }

  /// Adds the ball in visits_ to `knapsack`. The penalty for using a switch grows with the available hosts on and above
  /// it.
  TreeKnapsack::Subtree fill_knapsack(TreeKnapsack& knapsack, Center center) const {
    std::vector<std::vector<TreeKnapsack::Subtree>> branches(visits_.size());
    for (std::size_t index = visits_.size() - 1;; --index) {
      const Visit& visit = visits_[index];
      std::vector<TreeKnapsack::Subtree> local_subtrees;
      for (const GroupAttachment& attachment : attachments_[visit.vertex_index]) {
        const int hosts = count_hosts_in_ball(attachment, visit, center);
        if (hosts > 0) local_subtrees.push_back(knapsack.add_group(attachment.group, hosts, attachment.cost));
      }
      if (!local_subtrees.empty()) {
        const std::int64_t available_count = pool_.available_counts[visit.vertex_index];
        branches[index].push_back(knapsack.merge_subtrees(std::move(local_subtrees)));
        knapsack.add_usage_penalty(branches[index].back(),
                                   {0, available_count * available_count, available_above_[visit.vertex_index]});
      }
      if (branches[index].empty()) continue;
      std::ranges::reverse(branches[index]);
      const TreeKnapsack::Subtree subtree = knapsack.merge_subtrees(std::move(branches[index]));
      if (index == 0) return subtree;
      knapsack.add_link(subtree, visit.cost);
      branches[visit.from].push_back(subtree);
    }
  }

  const SwitchTree& tree_;
  const HostPool& pool_;
  int requested_count_;
  std::vector<std::vector<GroupAttachment>> attachments_;
  std::vector<int> nearest_;                ///< From a switch's parent to the nearest host at or below the switch.
  std::vector<std::vector<int>> children_;  ///< The children with hosts below them, nearest first.
  std::vector<std::int64_t> available_above_;
  std::vector<Visit> visits_;
};

}  // namespace

int count_max_connected_hosts(const SwitchTree& tree, const HostPool& pool) {
  const std::vector<int> hosts = count_hosts_below(tree, attach_groups(tree, pool));
  return *std::ranges::max_element(hosts);
}

Candidate plan_on_tree(const SwitchTree& tree, const HostPool& pool, int requested_count) {
  return BallSearch(tree, pool, requested_count).run();
}

}  // namespace fletch::fabric
