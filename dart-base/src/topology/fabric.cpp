#include "dart-base/src/topology/fabric.hpp"

#include <algorithm>
#include <format>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/topology/path_finder.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch::fabric {
namespace {

void keep_cheapest_links(std::vector<Link>& links) {
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end(), [](Link a, Link b) { return a.to == b.to; }), links.end());
}

}  // namespace

std::optional<int> Fabric::find_host(std::string_view name) const {
  const auto found =
      std::ranges::partition_point(hosts, [&](const Host& host) { return natural_less(host.name, name); });
  if (found == hosts.end() || found->name != name) return std::nullopt;
  return static_cast<int>(found - hosts.begin());
}

int FabricBuilder::add_switch(std::string name, bool implied) {
  if (fabric_.switches.size() == kMaxSwitches) {
    fail(DART_ERR_INVAL, "{}: more than {} switches{}", source_, kMaxSwitches,
         implied ? ", counting those implied above the blocks" : "");
  }
  if (name.size() > kMaxNameLength) {
    fail(DART_ERR_INVAL, "{}: the switch name {} has more than {} characters", source_, text::quote(name),
         kMaxNameLength);
  }
  Switch& added = fabric_.switches.emplace_back();
  added.name = std::move(name);
  added.implied = implied;
  return static_cast<int>(fabric_.switches.size()) - 1;
}

void FabricBuilder::add_link(int one, int other, int cost) {
  FLETCH_ASSERT(std::min(one, other) >= 0 && std::max(one, other) < std::ssize(fabric_.switches));
  if (one == other) return;
  cost = std::clamp(cost, 1, kMaxLinkCost);
  fabric_.switches[one].links.push_back({other, cost});
  fabric_.switches[other].links.push_back({one, cost});
}

void FabricBuilder::attach_host(std::string host, int leaf, int cost) {
  FLETCH_ASSERT(leaf >= 0 && leaf < std::ssize(fabric_.switches));
  attachments_.push_back({std::move(host), {leaf, std::clamp(cost, 1, kMaxLinkCost)}});
}

void FabricBuilder::add_child(int parent, int child) {
  add_link(parent, child, 1);
  parents_.resize(fabric_.switches.size());
  parents_[child].push_back(parent);
}

Fabric FabricBuilder::finish() && {
  if (attachments_.empty()) fail(DART_ERR_INVAL, "{}: no host is attached to any switch", source_);
  for (Switch& current_switch : fabric_.switches) keep_cheapest_links(current_switch.links);
  collect_hosts();
  if (parents_.empty() || !assign_levels_by_children()) assign_levels_by_distance();
  count_components();
  return std::move(fabric_);
}

void FabricBuilder::collect_hosts() {
  const auto by_name = [](const Attachment& a, const Attachment& b) { return natural_less(a.host, b.host); };
  if (!std::ranges::is_sorted(attachments_, by_name)) {
    std::ranges::sort(attachments_, by_name);
  }
  std::vector<Host>& hosts = fabric_.hosts;
  for (Attachment& attachment : attachments_) {
    if (hosts.empty() || hosts.back().name != attachment.host) hosts.push_back({std::move(attachment.host), {}});
    hosts.back().uplinks.push_back(attachment.uplink);
  }
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    keep_cheapest_links(hosts[host].uplinks);
    for (const Link uplink : hosts[host].uplinks) fabric_.switches[uplink.to].hosts.push_back(static_cast<int>(host));
  }
}

/// Assigns levels in topological order. Returns false, and adds a warning, if the parent-child links form a cycle.
bool FabricBuilder::assign_levels_by_children() {
  std::vector<Switch>& switches = fabric_.switches;
  const int count = static_cast<int>(switches.size());
  parents_.resize(count);
  std::vector<int> children_left(count);
  for (const std::vector<int>& parents : parents_) {
    for (const int parent : parents) ++children_left[parent];
  }
  std::vector<int> done;
  for (int switch_index = 0; switch_index < count; ++switch_index) {
    if (children_left[switch_index] == 0) done.push_back(switch_index);
  }
  for (std::size_t next = 0; next < done.size(); ++next) {
    const int child = done[next];
    for (const int parent : parents_[child]) {
      switches[parent].level = std::max(switches[parent].level, switches[child].level + 1);
      if (--children_left[parent] == 0) done.push_back(parent);
    }
  }
  if (done.size() == switches.size()) return true;

  // Each unfinished switch has an unfinished child, so following those for `count` steps ends on a cycle.
  std::vector<int> unfinished_child(count);
  int on_cycle = 0;
  for (int child = 0; child < count; ++child) {
    if (children_left[child] == 0) continue;
    on_cycle = child;
    for (const int parent : parents_[child]) unfinished_child[parent] = child;
  }
  for (int step = 0; step < count; ++step) on_cycle = unfinished_child[on_cycle];
  fabric_.cyclic = true;
  fabric_.warnings.push_back(std::format("{}: the switches form a cycle through {}; using them as a graph", source_,
                                         text::quote(switches[on_cycle].name)));
  return false;
}

void FabricBuilder::assign_levels_by_distance() {
  std::vector<Switch>& switches = fabric_.switches;
  std::vector<int> reached;
  for (std::size_t switch_index = 0; switch_index < switches.size(); ++switch_index) {
    switches[switch_index].level = 0;
    if (!switches[switch_index].hosts.empty()) reached.push_back(static_cast<int>(switch_index));
  }
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Switch& lower = switches[reached[next]];
    for (const Link link : lower.links) {
      Switch& upper = switches[link.to];
      if (upper.level > 0 || !upper.hosts.empty()) continue;
      upper.level = lower.level + 1;
      reached.push_back(link.to);
    }
  }
}

void FabricBuilder::count_components() {
  const std::vector<std::vector<int>> components = find_components(fabric_);
  fabric_.component_count = static_cast<int>(components.size());
  const auto has_hosts = [&](int switch_index) { return !fabric_.switches[switch_index].hosts.empty(); };
  for (const std::vector<int>& component : components) {
    if (std::ranges::any_of(component, has_hosts)) ++fabric_.components_with_hosts;
  }
}

}  // namespace fletch::fabric
