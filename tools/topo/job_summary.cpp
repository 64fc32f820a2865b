#include "tools/topo/job_summary.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "dart-base/src/locality/locality_split.hpp"
#include "dart-base/src/locality/tree_builder.hpp"
#include "tools/cli/output.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"
#include "tools/topo/node_view.hpp"

namespace fletch::tool {
namespace {

/// The smallest part that contains the unit and has at least `usable_core_count` cores. The core on which the unit ran
/// within that part is arbitrary.
int find_bound_part(std::span<const MachinePart> parts, const UnitPlacement& placement) {
  int part = placement.core;
  while (parts[part].parent >= 0 && count_cores(parts, part) < placement.usable_core_count) part = parts[part].parent;
  return part;
}

std::vector<NodeKind> classify_nodes(const JobSummary& job) {
  std::vector<NodeKind> kinds;
  std::map<std::vector<int>, std::size_t> kind_of_shape;
  for (int node = 0; node < job.node_count(); ++node) {
    std::vector<int> shape = {job.get_node_info(node).first_part};
    job.units_of_node[node].for_each([&](int unit) {
      shape.push_back(find_bound_part(job.hardware.layout.get_parts(node), job.get_placement(unit)));
    });
    const std::size_t index = kind_of_shape.try_emplace(std::move(shape), kinds.size()).first->second;
    kinds.resize(std::max(kinds.size(), index + 1));
    kinds[index].nodes.push_back(node);
    job.units_of_node[node].for_each([&](int unit) { kinds[index].units.insert(unit); });
  }
  return kinds;
}

SwitchSummary summarize_switch(const NetworkMap& network, const Domain& leaf) {
  SwitchSummary summary{.path = {}, .nodes = {}, .units = make_unit_set(leaf)};
  for (int current = leaf.global_index; current >= 0; current = network.switches[current].parent) {
    summary.path.insert(0, network.switches[current].name + (current == leaf.global_index ? "" : "/"));
  }
  for (const Domain* node : get_children(leaf)) summary.nodes.push_back(node->node_id);
  return summary;
}

}  // namespace

UnitSet make_unit_set(const Domain& domain) {
  UnitSet units;
  for (const dart_global_unit_t unit : get_units(domain)) units.insert(unit.id);
  return units;
}

JobSummary::JobSummary(JobHardware job_hardware, std::optional<SplitRequest> split_request)
    : hardware(std::move(job_hardware)), split(split_request) {
  const UnitSet all = UnitSet::strided(0, 1, static_cast<int>(hardware.layout.unit_placements().size()));
  tree = build_tree(hardware, all, 0);
  for (const Domain* node : get_children(*tree)) units_of_node.push_back(make_unit_set(*node));
  kinds = classify_nodes(*this);
  for (const Domain* leaf : get_network_domains(*tree)) switches.push_back(summarize_switch(*hardware.network, *leaf));
  all.for_each([&](int unit) {
    const int cores = get_node_info(get_placement(unit).node).core_count;
    if (cores > 1 && get_placement(unit).usable_core_count == cores) unbound_units.insert(unit);
  });
  for (const Domain* core : find_domains_at_scope(*tree, DART_LOCALITY_SCOPE_CORE)) {
    if (core->num_units > 1) make_unit_set(*core).for_each([&](int unit) { units_sharing_core.insert(unit); });
  }
  if (split) groups = split_by_locality(all, *tree, split->scope, split->group_count);
}

std::string JobSummary::format_host_list(std::span<const int> nodes) const {
  std::vector<std::string> names;
  for (const int node : nodes) names.emplace_back(get_node_info(node).host.data());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return escape_text(compress_host_list(names));
}

std::vector<int> JobSummary::get_nodes(const UnitSet& units) const {
  std::vector<int> nodes;
  units.for_each([&](int unit) { nodes.push_back(get_placement(unit).node); });
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

std::string JobSummary::format_headline() const {
  const std::string text = std::format("{} on {} with {}", format_count(unit_count(), "unit"),
                                       format_count(node_count(), "node"), format_count(tree->num_cores, "core"));
  return switches.empty() ? text
                          : text + ", under " + format_count(std::ssize(switches), "leaf switch", "leaf switches");
}

std::string JobSummary::describe_kind(const NodeKind& kind) const {
  return std::format("{} alike: {}, {}. The first:", format_count(std::ssize(kind.nodes), "node"),
                     format_host_list(kind.nodes), format_ranks("unit", kind.units));
}

std::string JobSummary::describe_node(int node) const {
  return std::format(
      "node {} ({}{})", escape_text(get_node_info(node).host.data()),
      format_count(get_node_info(node).core_count, "core"),
      get_node_info(node).memory_mib > 0 ? ", " + format_memory_size(get_node_info(node).memory_mib) : "");
}

std::string JobSummary::describe_split() const {
  const std::string text =
      std::format("Split by {} into {}", get_scope_name(split->scope), format_count(std::ssize(groups), "group"));
  const int empty_count = split->group_count - static_cast<int>(groups.size());
  return empty_count == 0 ? text : std::format("{} ({} more would be empty)", text, empty_count);
}

std::vector<std::string> JobSummary::get_warnings() const {
  std::vector<std::string> lines;
  if (!unbound_units.empty()) {
    lines.push_back("Not bound: " + format_ranks("unit", unbound_units));
    lines.emplace_back("  They are shown where they ran at start. Try mpirun --bind-to core or srun --cpu-bind=cores.");
  }
  if (!units_sharing_core.empty()) lines.push_back("Sharing a core: " + format_ranks("unit", units_sharing_core));
  return lines;
}

}  // namespace fletch::tool
