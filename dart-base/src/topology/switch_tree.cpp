#include "dart-base/src/topology/switch_tree.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

#include "dart-base/src/topology/path_finder.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch::fabric {
namespace {

/// A few candidates for the root of `component`, since evaluating every switch would take quadratic time.
std::vector<int> find_root_candidates(const Fabric& fabric, std::vector<int> component) {
  constexpr std::size_t kMaxCandidates = 6;
  const auto candidate_count = static_cast<std::ptrdiff_t>(std::min(kMaxCandidates, component.size()));
  std::vector<int> candidates;
  const auto add_highest = [&](const auto& get_score) {
    std::partial_sort(component.begin(), component.begin() + candidate_count, component.end(), [&](int a, int b) {
      return std::pair(get_score(fabric.switches[a]), b) > std::pair(get_score(fabric.switches[b]), a);
    });
    candidates.insert(candidates.end(), component.begin(), component.begin() + candidate_count);
  };
  add_highest(
      [](const Switch& current_switch) { return std::pair(current_switch.level, current_switch.links.size()); });
  if (fabric.costs_are_hops && !fabric.cyclic) {
    // Slurm's formats state the hierarchy, so only switches of the highest level qualify.
    const int root_level = fabric.switches[candidates.front()].level;
    std::erase_if(candidates, [&](int switch_index) { return fabric.switches[switch_index].level < root_level; });
  } else {
    add_highest([](const Switch& current_switch) { return current_switch.links.size(); });
  }
  return candidates;
}

int choose_root(const Fabric& fabric, const std::vector<int>& component, PathFinder& paths) {
  int best = -1;
  std::int64_t best_total = std::numeric_limits<std::int64_t>::max();
  for (const int root : find_root_candidates(fabric, component)) {
    paths.search(root);
    std::int64_t total = 0;
    for (const int switch_index : component)
      total += paths.get_cost(switch_index) * std::ssize(fabric.switches[switch_index].hosts);
    if (total < best_total) std::tie(best, best_total) = std::pair(root, total);
  }
  return best;
}

}  // namespace

SwitchTree::SwitchTree(const Fabric& fabric) : fabric_(fabric), vertices_(fabric.switches.size()) {
  PathFinder paths(fabric);
  for (const std::vector<int>& component : find_components(fabric)) {
    const int root = choose_root(fabric, component, paths);
    paths.search(root);
    for (const int switch_index : paths.reached()) {
      Vertex& vertex = vertices_[switch_index];
      vertex.root = root;
      if (switch_index == root) continue;
      vertex.parent = paths.get_predecessor(switch_index);
      vertex.depth = vertices_[vertex.parent].depth + 1;
      vertex.cost_to_parent = paths.get_cost(switch_index) - paths.get_cost(vertex.parent);
      vertices_[vertex.parent].children.push_back(switch_index);
    }
    for (std::vector<int> stack{root}; !stack.empty();) {
      Vertex& vertex = vertices_[stack.back()];
      vertex.position = static_cast<int>(order_.size());
      order_.push_back(stack.back());
      stack.pop_back();
      stack.insert(stack.end(), vertex.children.rbegin(), vertex.children.rend());
    }
  }
  FLETCH_ASSERT(order_.size() == vertices_.size());
}

Link SwitchTree::get_primary_uplink(int host, int root) const {
  const auto get_sort_key = [&](Link uplink) {
    const bool in_other_component = root >= 0 && vertices_[uplink.to].root != root;
    return std::tuple(in_other_component, uplink.cost, -std::ssize(fabric_.switches[uplink.to].hosts));
  };
  const std::vector<Link>& uplinks = fabric_.hosts[host].uplinks;
  const Link primary = std::ranges::min(uplinks, {}, get_sort_key);
  FLETCH_ASSERT(root < 0 || vertices_[primary.to].root == root);
  return primary;
}

}  // namespace fletch::fabric
