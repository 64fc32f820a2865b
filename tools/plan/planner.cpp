#include "tools/plan/planner.hpp"

#include <algorithm>
#include <utility>

#include "dart-base/src/topology/path_finder.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"
#include "tools/plan/graph_planner.hpp"
#include "tools/plan/tree_planner.hpp"

namespace fletch::fabric {
namespace {

/// For each entry of `selection`, the leaf switch with the lowest total cost to the other selected hosts. Ties go to
/// the primary uplink.
std::vector<int> choose_leaf_switches(const Fabric& fabric, const SwitchTree& tree, const HostPool& pool,
                                      const Selection& selection) {
  struct Choice {
    std::int64_t cost;
    bool is_secondary;
    int leaf;
  };
  std::vector<std::vector<Choice>> choices;
  for (const SelectedGroup selected : selection) {
    const HostGroup& group = pool.groups[selected.group];
    const int primary_leaf = tree.get_primary_uplink(group.hosts.front()).to;
    choices.emplace_back();
    for (const Link uplink : group.uplinks) choices.back().push_back({0, uplink.to != primary_leaf, uplink.to});
  }
  if (std::ranges::any_of(choices, [](const auto& options) { return options.size() > 1; })) {
    PathFinder paths(fabric);
    for (const SelectedGroup from : selection) {
      paths.search(pool.groups[from.group].uplinks);
      for (std::size_t to = 0; to < selection.size(); ++to) {
        const std::int64_t peers = from.count - (selection[to].group == from.group ? 1 : 0);
        auto choice = choices[to].begin();
        for (const Link uplink : pool.groups[selection[to].group].uplinks) {
          (choice++)->cost += peers * (paths.get_cost(uplink.to) + uplink.cost);
        }
      }
    }
  }
  const auto get_sort_key = [](Choice choice) { return std::pair(choice.cost, choice.is_secondary); };
  std::vector<int> leaves;
  leaves.reserve(choices.size());
  for (const auto& options : choices) leaves.push_back(std::ranges::min(options, {}, get_sort_key).leaf);
  return leaves;
}

}  // namespace

bool is_forest(const Fabric& fabric) {
  std::size_t link_ends = 0;
  for (const Switch& current_switch : fabric.switches) link_ends += current_switch.links.size();
  return link_ends / 2 + fabric.component_count == fabric.switches.size() &&
         std::ranges::all_of(fabric.hosts, [](const Host& host) { return host.uplinks.size() == 1; });
}

Planner::Planner(const Fabric& fabric, const SwitchTree& tree, std::span<const int> available)
    : fabric_(fabric), tree_(tree), pool_(fabric, available), capacity_(count_max_connected_hosts(tree, pool_)) {}

Plan Planner::make_plan(std::int64_t requested_count) const {
  if (requested_count < 1 || requested_count > capacity_) {
    fail(DART_ERR_INVAL, "cannot plan {} hosts: {} are available and connected", requested_count, capacity_);
  }
  const int count = static_cast<int>(requested_count);
  const bool is_exact = is_forest(fabric_);
  Candidate best = plan_on_tree(tree_, pool_, count);
  if (!is_exact) best = plan_on_graph(fabric_, pool_, count, best.selection);

  const std::vector<int> leaves = choose_leaf_switches(fabric_, tree_, pool_, best.selection);
  std::vector<std::pair<int, int>> positioned_hosts;
  for (std::size_t index = 0; index < leaves.size(); ++index) {
    const SelectedGroup selected = best.selection[index];
    FLETCH_ASSERT(selected.count > 0 && selected.count <= pool_.groups[selected.group].size());
    for (const int host : std::span(pool_.groups[selected.group].hosts).first(selected.count)) {
      positioned_hosts.emplace_back(tree_[leaves[index]].position, host);
    }
  }
  FLETCH_ASSERT(std::ssize(positioned_hosts) == count);
  std::ranges::sort(positioned_hosts);
  Plan plan{{}, {}, best.costs, is_exact};
  for (const auto& [position, host] : positioned_hosts) {
    plan.hosts.push_back(host);
    plan.leaves.push_back(tree_.order()[position]);
  }
  return plan;
}

}  // namespace fletch::fabric
