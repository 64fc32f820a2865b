#include "test/unit/plan/reference_planner.hpp"

#include <algorithm>
#include <numeric>

namespace fletch::fabric::test {
namespace {

constexpr int kNoPath = 1'000'000'000;

}  // namespace

ReferencePlanner::ReferencePlanner(const Fabric& fabric)
    : fabric_(fabric), switch_cost_(fabric.switches.size(), std::vector<int>(fabric.switches.size(), kNoPath)) {
  const std::size_t count = fabric.switches.size();
  for (std::size_t from = 0; from < count; ++from) {
    switch_cost_[from][from] = 0;
    for (const Link link : fabric.switches[from].links) switch_cost_[from][link.to] = link.cost;
  }
  for (std::size_t via = 0; via < count; ++via) {
    for (std::vector<int>& row : switch_cost_) {
      for (std::size_t to = 0; to < count; ++to) row[to] = std::min(row[to], row[via] + switch_cost_[via][to]);
    }
  }
}

int ReferencePlanner::compute_host_cost(int one, int other) const {
  int cheapest = kNoPath;
  for (const Link up : fabric_.hosts[one].uplinks) {
    for (const Link down : fabric_.hosts[other].uplinks) {
      cheapest = std::min(cheapest, up.cost + switch_cost_[up.to][down.to] + down.cost);
    }
  }
  return cheapest;
}

std::optional<PairCosts> ReferencePlanner::compute_costs(std::span<const int> hosts) const {
  PairCosts costs;
  for (std::size_t one = 0; one < hosts.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      const int cost = compute_host_cost(hosts[one], hosts[other]);
      if (cost == kNoPath) return std::nullopt;
      costs.max_cost = std::max(costs.max_cost, cost);
      costs.sum += cost;
    }
  }
  return costs;
}

std::vector<std::vector<std::vector<int>>> ReferencePlanner::find_optimal_selections(
    std::span<const int> available) const {
  std::vector<std::vector<std::vector<int>>> choices(available.size() + 1);
  std::vector<PairCosts> best(available.size() + 1, {kNoPath, 0});
  std::vector<int> hosts;
  for (unsigned subset = 1; subset < 1U << available.size(); ++subset) {
    hosts.clear();
    for (std::size_t bit = 0; bit < available.size(); ++bit) {
      if ((subset >> bit & 1U) != 0) hosts.push_back(available[bit]);
    }
    const std::optional<PairCosts> found = compute_costs(hosts);
    if (!found || *found > best[hosts.size()]) continue;
    if (*found < best[hosts.size()]) choices[hosts.size()].clear();
    best[hosts.size()] = *found;
    choices[hosts.size()].push_back(hosts);
  }
  return choices;
}

std::vector<int> ReferencePlanner::select_by_fullest_switch(std::span<const int> available, int requested_count) const {
  std::vector<std::vector<int>> free_on(fabric_.switches.size());
  for (const int host : available) {
    for (const Link uplink : fabric_.hosts[host].uplinks) free_on[uplink.to].push_back(host);
  }
  std::size_t start = 0;
  for (std::size_t switch_index = 0; switch_index < free_on.size() && std::ssize(free_on[start]) < requested_count;
       ++switch_index) {
    if (free_on[switch_index].size() > free_on[start].size()) start = switch_index;
  }
  const std::vector<int>& cost_to = switch_cost_[start];
  std::vector<int> order(free_on.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](int a, int b) { return cost_to[a] < cost_to[b]; });
  std::vector<int> hosts;
  std::vector<bool> taken(fabric_.hosts.size());
  for (const int switch_index : order) {
    if (cost_to[switch_index] == kNoPath) break;
    for (const int host : free_on[switch_index]) {
      if (!taken[host]) hosts.push_back(host);
      taken[host] = true;
      if (std::ssize(hosts) == requested_count) return hosts;
    }
  }
  return {};
}

std::vector<int> list_all_hosts(const Fabric& fabric) {
  std::vector<int> hosts(fabric.hosts.size());
  std::ranges::iota(hosts, 0);
  return hosts;
}

}  // namespace fletch::fabric::test
