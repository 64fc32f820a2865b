#include "dart-base/src/topology/path_finder.hpp"

#include <algorithm>
#include <map>

#include "dart-base/src/util/assert.hpp"

namespace fletch::fabric {

PathFinder::PathFinder(const Fabric& fabric)
    : fabric_(fabric), cost_(fabric.switches.size(), kUnreachable), predecessor_(fabric.switches.size(), -1) {}

void PathFinder::search(std::span<const Link> starts) {
  for (const int switch_index : reached_) cost_[switch_index] = kUnreachable;
  reached_.clear();

  // Fabrics have few distinct costs, so a bucket queue is faster than a binary heap.
  std::map<int, std::vector<int>> buckets;
  const auto relax = [&](int to, int cost, int from) {
    if (cost >= cost_[to]) return;
    cost_[to] = cost;
    predecessor_[to] = from;
    buckets[cost].push_back(to);
  };
  for (const Link start : starts) relax(start.to, start.cost, -1);
  while (!buckets.empty()) {
    auto bucket = buckets.extract(buckets.begin());
    std::ranges::sort(bucket.mapped());
    const int cost = bucket.key();
    for (const int from : bucket.mapped()) {
      if (cost_[from] < cost) continue;
      FLETCH_ASSERT(reached_.empty() || cost_[reached_.back()] <= cost);
      reached_.push_back(from);
      for (const Link link : fabric_.switches[from].links) relax(link.to, cost + link.cost, from);
    }
  }
}

void PathFinder::search(int start) {
  const Link link{start, 0};
  search({&link, 1});
}

int PathFinder::get_cost(std::span<const Link> uplinks) const {
  int cheapest = kUnreachable;
  for (const Link uplink : uplinks) cheapest = std::min(cheapest, cost_[uplink.to] + uplink.cost);
  return cheapest;
}

std::vector<std::vector<int>> find_components(const Fabric& fabric) {
  std::vector<std::vector<int>> components;
  std::vector<bool> seen(fabric.switches.size());
  PathFinder paths(fabric);
  for (std::size_t first = 0; first < seen.size(); ++first) {
    if (seen[first]) continue;
    paths.search(static_cast<int>(first));
    for (const int switch_index : paths.reached()) seen[switch_index] = true;
    components.emplace_back(paths.reached().begin(), paths.reached().end());
  }
  return components;
}

}  // namespace fletch::fabric
