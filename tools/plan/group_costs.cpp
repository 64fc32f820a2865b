#include "tools/plan/group_costs.hpp"

#include <algorithm>

namespace fletch::fabric {

GroupCosts::GroupCosts(const Fabric& fabric, const HostPool& pool)
    : pool_(pool), paths_(fabric), rows_(pool.groups.size()) {
  constexpr std::int64_t kWorkPerSwitch = 8;
  for (const Switch& current_switch : fabric.switches)
    work_per_search_ += kWorkPerSwitch + std::ssize(current_switch.links) / 2;
  for (const HostGroup& group : pool.groups) {
    const auto cheapest = std::ranges::min_element(group.uplinks, [](Link a, Link b) { return a.cost < b.cost; });
    intra_group_costs_.push_back(2 * cheapest->cost);
    work_per_row_ += 2 * std::ssize(group.uplinks);
  }
}

std::span<const int> GroupCosts::get_row(int group) {
  constexpr std::size_t kMaxCachedEntries = std::size_t{1} << 24;
  const std::size_t groups = pool_.groups.size();
  work_ += static_cast<std::int64_t>(groups);
  if (!rows_[group].empty()) return rows_[group];
  const bool cached = cached_entries_ + groups <= kMaxCachedEntries;
  if (cached) cached_entries_ += groups;
  std::vector<int>& costs = cached ? rows_[group] : uncached_row_;
  work_ += work_per_search_ + work_per_row_;
  paths_.search(pool_.groups[group].uplinks);
  costs.resize(groups);
  for (std::size_t other = 0; other < groups; ++other) costs[other] = paths_.get_cost(pool_.groups[other].uplinks);
  return costs;
}

PairCosts GroupCosts::compute_pair_costs(const Selection& selection) {
  PairCosts costs;
  for (auto one = selection.begin(); one != selection.end(); ++one) {
    // Only a few entries of the row are needed, so an uncached row is not computed.
    const std::vector<int>& cached_row = rows_[one->group];
    if (cached_row.empty()) paths_.search(pool_.groups[one->group].uplinks);
    work_ += std::ssize(selection) + (cached_row.empty() ? work_per_search_ : 0);
    for (auto other = one; other != selection.end(); ++other) {
      const std::int64_t count = one->count;
      const std::int64_t pairs = other == one ? count * (count - 1) / 2 : count * other->count;
      const int cost =
          cached_row.empty() ? paths_.get_cost(pool_.groups[other->group].uplinks) : cached_row[other->group];
      if (pairs > 0) costs.max_cost = std::max(costs.max_cost, cost);
      costs.sum += pairs * cost;
    }
  }
  return costs;
}

Selection GroupCosts::select_nearest(int start, int requested_count) {
  work_ += work_per_search_;
  paths_.search(start);
  Selection selection;
  std::vector<bool> taken(pool_.groups.size());
  for (const int switch_index : paths_.reached()) {
    for (const int group : pool_.groups_by_switch[switch_index]) {
      if (taken[group]) continue;
      taken[group] = true;
      selection.push_back({group, std::min(requested_count, pool_.groups[group].size())});
      requested_count -= selection.back().count;
      if (requested_count == 0) return selection;
    }
  }
  return {};
}

}  // namespace fletch::fabric
