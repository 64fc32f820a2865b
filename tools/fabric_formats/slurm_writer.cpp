#include "tools/fabric_formats/slurm_writer.hpp"

#include <algorithm>
#include <format>
#include <tuple>
#include <unordered_set>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/topology/switch_tree.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"

namespace fletch::fabric {
namespace {

/// Converts descriptions such as "MF0;leaf 4:MQM9701/U1" into unique switch names that Slurm accepts.
class SlurmNameAllocator {
 public:
  std::string make_unique_name(std::string_view description) {
    constexpr std::size_t kMaxPrefixLength = 200;
    std::string prefix;
    for (const char character : description.substr(0, kMaxPrefixLength)) {
      const bool is_allowed = is_host_name_character(character);
      if (is_allowed || !prefix.ends_with('_')) prefix += is_allowed ? character : '_';
    }
    std::string name = prefix;
    for (std::size_t suffix = used_names_.size(); name.empty() || !used_names_.insert(name).second; ++suffix) {
      name = std::format("{}_{}", prefix, suffix);
    }
    return name;
  }

 private:
  std::unordered_set<std::string> used_names_;
};

/// Returns each switch's children. Links are oriented by a total order on the switches, so the result is acyclic.
std::vector<std::vector<int>> orient_links(const Fabric& fabric) {
  const SwitchTree tree(fabric);
  const auto get_sort_key = [&](int switch_index) {
    return std::tuple(fabric.switches[switch_index].level, -tree[switch_index].depth, -switch_index);
  };
  std::vector<std::vector<int>> children(fabric.switches.size());
  for (int upper = 0; upper < std::ssize(children); ++upper) {
    for (const Link link : fabric.switches[upper].links) {
      if (get_sort_key(link.to) < get_sort_key(upper)) children[upper].push_back(link.to);
    }
  }
  return children;
}

}  // namespace

std::string write_slurm_text(const Fabric& fabric) {
  const std::vector<std::vector<int>> children = orient_links(fabric);
  SlurmNameAllocator name_allocator;
  std::vector<std::string> names;
  names.reserve(fabric.switches.size());
  for (const Switch& current_switch : fabric.switches)
    names.push_back(name_allocator.make_unique_name(current_switch.name));

  // Slurm gives a switch either nodes or switches, so one with both becomes a leaf under a new parent.
  std::vector<std::string> parent_names = names;
  for (std::size_t switch_index = 0; switch_index < names.size(); ++switch_index) {
    if (!fabric.switches[switch_index].hosts.empty() && !children[switch_index].empty()) {
      parent_names[switch_index] = name_allocator.make_unique_name(names[switch_index] + "-up");
    }
  }

  // Slurm also rejects a switch with neither, so switches with no host below them are omitted.
  std::vector<bool> kept(names.size());
  std::vector<int> bottom_up_order;
  std::vector<std::vector<int>> parents(names.size());
  for (int switch_index = 0; switch_index < std::ssize(names); ++switch_index) {
    for (const int child : children[switch_index]) parents[child].push_back(switch_index);
    kept[switch_index] = !fabric.switches[switch_index].hosts.empty();
    if (kept[switch_index]) bottom_up_order.push_back(switch_index);
  }
  for (std::size_t next = 0; next < bottom_up_order.size(); ++next) {
    for (const int parent : parents[bottom_up_order[next]]) {
      if (!kept[parent]) bottom_up_order.push_back(parent);
      kept[parent] = true;
    }
  }

  std::string leaf_lines;
  std::string inner_lines;
  for (const int switch_index : bottom_up_order) {
    std::vector<std::string> child_names;
    if (const std::vector<int>& hosts = fabric.switches[switch_index].hosts; !hosts.empty()) {
      leaf_lines += std::format("SwitchName={} Nodes={}\n", names[switch_index],
                                compress_host_list(get_host_names(fabric, hosts)));
      if (children[switch_index].empty()) continue;
      child_names.push_back(names[switch_index]);
    }
    for (const int child : children[switch_index]) {
      if (kept[child]) child_names.push_back(parent_names[child]);
    }
    inner_lines +=
        std::format("SwitchName={} Switches={}\n", parent_names[switch_index], compress_host_list(child_names));
  }
  return leaf_lines + inner_lines;
}

}  // namespace fletch::fabric
