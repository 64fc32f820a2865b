#include <algorithm>
#include <format>
#include <map>
#include <nlohmann/json.hpp>
#include <print>

#include "dart-base/src/topology/host_list.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"
#include "tools/plan/view.hpp"

namespace fletch::tool {
namespace {

struct LevelCounts {
  std::vector<std::string> names;
  std::ptrdiff_t min_hosts = kMaxListedNames;
  std::ptrdiff_t max_hosts = 0;
};

struct FabricCounts {
  explicit FabricCounts(const fabric::Fabric& fabric) {
    for (const fabric::Switch& current_switch : fabric.switches) {
      link_ends += std::ssize(current_switch.links);
      if (current_switch.implied) continue;
      ++switches;
      LevelCounts& level = levels[current_switch.level];
      level.names.push_back(current_switch.name);
      if (current_switch.hosts.empty()) continue;
      ++leaves;
      level.min_hosts = std::min(level.min_hosts, std::ssize(current_switch.hosts));
      level.max_hosts = std::max(level.max_hosts, std::ssize(current_switch.hosts));
    }
    for (const fabric::Host& host : fabric.hosts) multi_homed += host.uplinks.size() > 1 ? 1 : 0;
  }

  int switches = 0;
  int leaves = 0;
  std::ptrdiff_t link_ends = 0;
  int multi_homed = 0;
  std::map<int, LevelCounts, std::greater<>> levels;
};

const char* get_cost_unit(const fabric::Fabric& fabric) {
  return fabric.costs_are_hops ? "hops" : "1200 / (Gb/s) per link";
}

const char* get_fabric_shape(const fabric::Fabric& fabric) {
  if (fabric.cyclic) return "cyclic graph";
  if (!is_forest(fabric)) return "graph";
  return fabric.component_count == 1 ? "tree" : "forest";
}

/// The plan's hosts grouped by leaf switch, keyed by the switch's SwitchTree::Vertex::position.
std::map<int, std::vector<int>> group_planned_hosts_by_switch(const FabricView& view) {
  std::map<int, std::vector<int>> hosts;
  const fabric::Plan& plan = *view.plan;
  for (std::size_t index = 0; index < plan.hosts.size(); ++index)
    hosts[view.tree[plan.leaves[index]].position].push_back(plan.hosts[index]);
  return hosts;
}

double compute_mean_cost(const fabric::Plan& plan) {
  const auto count = static_cast<double>(plan.hosts.size());
  return count < 2 ? 0 : static_cast<double>(plan.costs.sum) / (count * (count - 1) / 2);
}

std::string format_sorted_host_list(const fabric::Fabric& fabric, std::vector<int> hosts) {
  std::ranges::sort(hosts);
  return compress_host_list(get_host_names(fabric, hosts));
}

Json make_plan_json(const FabricView& view) {
  const fabric::Plan& plan = *view.plan;
  Json switches = Json::array();
  for (const auto& [position, hosts] : group_planned_hosts_by_switch(view)) {
    const fabric::Switch& leaf = view.fabric.switches[view.tree.order()[position]];
    const auto available =
        std::ranges::count_if(leaf.hosts, [&](int host) { return std::ranges::binary_search(view.available, host); });
    Json& entry = switches.emplace_back();
    entry["name"] = leaf.name;
    entry["hosts"] = get_host_names(view.fabric, hosts);
    entry["available"] = available;
  }
  Json document;
  document["nodelist"] = format_plan_host_list(view);
  document["hosts"] = get_host_names(view.fabric, plan.hosts);
  document["switches"] = std::move(switches);
  document["max_cost"] = plan.costs.max_cost;
  document["total_cost"] = plan.costs.sum;
  document["mean_cost"] = compute_mean_cost(plan);
  document["cost_unit"] = get_cost_unit(view.fabric);
  document["optimal"] = plan.optimal;
  document["available"] = view.available.size();
  return document;
}

Json make_switch_json(const fabric::Fabric& fabric, const fabric::Switch& current_switch) {
  Json entry;
  entry["name"] = current_switch.name;
  entry["level"] = current_switch.level;
  entry["implied"] = current_switch.implied;
  entry["nodelist"] = format_sorted_host_list(fabric, current_switch.hosts);
  Json& links = entry["links"] = Json::array();
  for (const fabric::Link link : current_switch.links) {
    Json& target = links.emplace_back();
    target["to"] = fabric.switches[link.to].name;
    target["cost"] = link.cost;
  }
  return entry;
}

std::string format_truncated_names(const std::vector<std::string>& names) {
  constexpr std::size_t kMaxLength = 60;
  std::string joined = names.front();
  for (std::size_t next = 1; next < names.size(); ++next) {
    if (joined.size() + names[next].size() > kMaxLength) return joined + ", ...";
    joined += ", " + names[next];
  }
  return joined;
}

}  // namespace

std::string format_fabric_headline(const FabricView& view) {
  const FabricCounts counts(view.fabric);
  return std::format("{} on {}, {} in {}", format_count(std::ssize(view.fabric.hosts), "host"),
                     format_count(counts.leaves, "leaf switch", "leaf switches"),
                     format_count(counts.switches, "switch", "switches"),
                     format_count(std::ssize(counts.levels), "level"));
}

std::string format_plan_headline(const FabricView& view) {
  const fabric::Plan& plan = *view.plan;
  return std::format("{} of {} on {}; largest cost {}, mean {:.2f} ({}); {}", plan.hosts.size(),
                     format_count(std::ssize(view.available), "available host"),
                     format_count(std::ssize(group_planned_hosts_by_switch(view)), "leaf switch", "leaf switches"),
                     plan.costs.max_cost, compute_mean_cost(plan), get_cost_unit(view.fabric),
                     plan.optimal ? "optimal" : "best found");
}

std::string format_plan_host_list(const FabricView& view) {
  return format_sorted_host_list(view.fabric, view.plan->hosts);
}

void print_fabric_summary(const FabricView& view) {
  const fabric::Fabric& fabric = view.fabric;
  const FabricCounts counts(fabric);
  std::println("{} ({})\n{}", apply_style(escape_text(view.source), Style::kBold), fabric.format,
               format_fabric_headline(view));
  std::print("A {} with {} between switches", get_fabric_shape(fabric), format_count(counts.link_ends / 2, "link"));
  if (const auto implied = std::ssize(fabric.switches) - counts.switches; implied > 0) {
    std::print(", counting {} above the blocks", format_count(implied, "implied switch", "implied switches"));
  }
  if (fabric.component_count > 1) std::print(", in {} parts", fabric.component_count);
  if (counts.multi_homed > 0) std::print("; {} on several leaves", format_count(counts.multi_homed, "host"));
  std::println();
  if (const auto& adapter_counts = fabric.adapter_counts) {
    std::println("{}, {} of them unnamed; {}", format_count(adapter_counts->adapters, "adapter"),
                 adapter_counts->unnamed, format_count(adapter_counts->aggregation_nodes, "aggregation node"));
  }
  std::vector<std::vector<std::string>> rows{{"LEVEL", "SWITCHES", "HOSTS EACH", "NAMES"}};
  for (const auto& [number, level] : counts.levels) {
    std::string hosts = level.max_hosts == 0 ? "-" : std::to_string(level.max_hosts);
    if (level.min_hosts < level.max_hosts) hosts = std::format("{} to {}", level.min_hosts, level.max_hosts);
    rows.push_back(
        {std::to_string(number), std::to_string(level.names.size()), hosts, format_truncated_names(level.names)});
  }
  std::println();
  print_table(rows);
  if (view.plan) std::println("\nPlan: {}\n{}", format_plan_headline(view), format_plan_host_list(view));
}

void print_fabric_json(const FabricView& view) {
  const fabric::Fabric& fabric = view.fabric;
  const FabricCounts counts(fabric);
  Json document;
  document["source"] = view.source;
  document["format"] = fabric.format;
  document["shape"] = get_fabric_shape(fabric);
  document["hosts"] = fabric.hosts.size();
  document["leaf_switches"] = counts.leaves;
  document["switches"] = counts.switches;
  document["levels"] = counts.levels.size();
  document["parts"] = fabric.component_count;
  document["hosts_on_several_leaves"] = counts.multi_homed;
  if (const auto& adapter_counts = fabric.adapter_counts) {
    document["adapters"] = adapter_counts->adapters;
    document["unnamed_adapters"] = adapter_counts->unnamed;
    document["aggregation_nodes"] = adapter_counts->aggregation_nodes;
  }
  document["cost_unit"] = get_cost_unit(fabric);
  document["warnings"] = fabric.warnings;
  if (view.plan) document["plan"] = make_plan_json(view);
  Json& graph = document["graph"];
  for (const fabric::Switch& current_switch : fabric.switches)
    graph.push_back(make_switch_json(fabric, current_switch));
  print_json(document);
}

void print_plan_json(const FabricView& view) { print_json(make_plan_json(view)); }

}  // namespace fletch::tool
