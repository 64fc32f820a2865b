#include "dart-base/src/topology/job_network.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <set>

#include "dart-base/src/topology/fabric.hpp"
#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/topology/switch_tree.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch::fabric {
namespace {

/// Under mpirun all nodes inherit one SLURMD_NODENAME, so the values are valid only if they are all distinct.
bool has_distinct_slurm_names(std::span<const NodeIdentity> nodes) {
  std::set<std::string_view> names{""};
  return nodes.size() > 1 &&
         std::ranges::all_of(nodes, [&](const NodeIdentity& node) { return names.insert(node.slurm_name).second; });
}

/// The names to look `node` up by, in order of preference.
std::vector<std::string_view> get_candidate_names(const NodeIdentity& node, bool use_slurm_name) {
  const std::string_view host = node.host_name;
  std::vector<std::string_view> names{host, host.substr(0, host.find('.'))};
  if (use_slurm_name) names.insert(names.begin(), node.slurm_name);
  return names;
}

/// The switch names in `node.slurm_address`, root first. Empty if the address was inherited from another node.
std::vector<std::string> parse_switch_path(const NodeIdentity& node, bool use_slurm_name) {
  std::vector<std::string> path;
  std::string_view address = node.slurm_address;
  for (std::string_view pattern = node.slurm_pattern; pattern != "node";) {
    if (pattern.empty()) return {};
    std::string_view name = text::take_until(address, '.');
    // The patterns "ring:position" and "torus:x:y:z" end in the node's coordinates. The ring or torus is the domain.
    for (auto coordinates = std::ranges::count(text::take_until(pattern, '.'), ':'); coordinates > 0; --coordinates) {
      name = name.substr(0, name.rfind(':'));
    }
    // An unbalanced tree has empty components. A component that lists several parents is treated as one switch.
    if (!name.empty()) path.emplace_back(name);
  }
  const std::vector<std::string_view> names = get_candidate_names(node, use_slurm_name);
  if (!std::ranges::contains(names, address)) return {};
  return path;
}

}  // namespace

NetworkMap locate_nodes(const Fabric& fabric, std::span<const NodeIdentity> nodes) {
  const SwitchTree tree(fabric);
  const bool use_slurm_names = has_distinct_slurm_names(nodes);
  std::vector<int> leaves;
  std::vector<std::string_view> unknown;
  std::vector<bool> used(fabric.switches.size());
  for (const NodeIdentity& node : nodes) {
    const std::vector<std::string_view> names = get_candidate_names(node, use_slurm_names);
    std::optional<int> host;
    for (auto name = names.begin(); name != names.end() && !host; ++name) host = fabric.find_host(*name);
    if (!host) {
      unknown.push_back(names.front());
      continue;
    }
    leaves.push_back(tree.get_primary_uplink(*host).to);
    for (int ancestor = leaves.back(); ancestor >= 0 && !used[ancestor]; ancestor = tree[ancestor].parent)
      used[ancestor] = true;
  }
  if (!unknown.empty()) {
    const std::string others =
        unknown.size() > 1 ? std::format(" (and {} more of the job's hosts)", unknown.size() - 1) : "";
    fail(DART_ERR_NOTFOUND, "the topology does not list host {}{}", text::quote(unknown.front()), others);
  }

  NetworkMap map;
  std::vector<int> index_in_map(fabric.switches.size());
  for (const int switch_index : tree.order()) {
    if (!used[switch_index]) continue;
    index_in_map[switch_index] = static_cast<int>(map.switches.size());
    map.switches.push_back({fabric.switches[switch_index].name,
                            tree[switch_index].parent < 0 ? -1 : index_in_map[tree[switch_index].parent]});
  }
  for (const int leaf : leaves) map.leaf_of_node.push_back(index_in_map[leaf]);
  return map;
}

NetworkMap make_map_from_slurm_addresses(std::span<const NodeIdentity> nodes) {
  using Path = std::vector<std::string>;
  const auto depth_first = [](const Path& a, const Path& b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), natural_less);
  };
  const bool use_slurm_names = has_distinct_slurm_names(nodes);
  std::map<Path, int, decltype(depth_first)> index_by_path(depth_first);
  std::map<std::string, Path> path_by_leaf;
  std::vector<const Path*> paths;
  for (const NodeIdentity& node : nodes) {
    const Path path = parse_switch_path(node, use_slurm_names);
    if (path.empty()) return {};
    // If the nodes of one leaf switch report different ancestors, the first node's path is used for all.
    const Path& canonical_path = path_by_leaf.try_emplace(path.back(), path).first->second;
    paths.push_back(&canonical_path);
    for (auto end = canonical_path.begin(); end != canonical_path.end(); ++end)
      index_by_path.try_emplace(Path(canonical_path.begin(), end + 1));
  }

  NetworkMap map;
  for (auto& [path, index] : index_by_path) {
    index = static_cast<int>(map.switches.size());
    map.switches.push_back({path.back(), path.size() == 1 ? -1 : index_by_path.at(Path(path.begin(), path.end() - 1))});
  }
  for (const Path* path : paths) map.leaf_of_node.push_back(index_by_path.at(*path));
  return map;
}

}  // namespace fletch::fabric
